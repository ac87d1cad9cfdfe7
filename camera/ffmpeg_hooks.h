#pragma once

#include <chrono>
#include <optional>

// PacketRead describes the av_read_frame calls of one thread since the value was last reset.
struct PacketRead {
    // end_time is when the last call returned.
    std::optional<std::chrono::steady_clock::time_point> end_time;
    // wait_duration is the total duration of the calls that had to wait for input.
    std::chrono::nanoseconds wait_duration{};
};

extern thread_local PacketRead last_packet_read;
