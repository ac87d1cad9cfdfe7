// OpenCV 4.6 has no setting for the decoder's thread count (it uses sysconf, which ignores CPU affinity), and no
// version limits a frame's size or reports when a packet arrived. The dynamic linker resolves OpenCV's calls to the
// two FFmpeg functions below to this executable first. Each adds what is missing and calls FFmpeg's definition.
// All FFmpeg types are opaque here, so the file does not depend on FFmpeg's version or headers.

#include "ffmpeg_hooks.h"

#include <dlfcn.h>
#include <sys/resource.h>

#include <atomic>
#include <cerrno>
#include <cstdint>

namespace {

std::atomic<int> decoder_thread_count;
std::atomic<std::int64_t> decoder_max_pixels;

// find_ffmpeg_function returns the definition that follows this executable's in the search order, or nullptr.
template <typename Function>
Function* find_ffmpeg_function(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

// count_blocking_calls returns how often this thread has blocked. Preemption does not count.
long count_blocking_calls() {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

}  // namespace

thread_local PacketRead last_packet_read;

extern "C" void set_decoder_limits(int thread_count, std::int64_t max_pixels) {
    decoder_thread_count = thread_count;
    decoder_max_pixels = max_pixels;
}

extern "C" int avcodec_open2(void* context, const void* codec, void** options) {
    static auto* const open_codec = find_ffmpeg_function<int(void*, const void*, void**)>("avcodec_open2");
    static auto* const set_option = find_ffmpeg_function<int(void*, const char*, std::int64_t, int)>("av_opt_set_int");
    if (open_codec == nullptr || set_option == nullptr) {
        return -ENOSYS;
    }
    if (decoder_thread_count > 0) {
        set_option(context, "threads", decoder_thread_count, 0);
        set_option(context, "max_pixels", decoder_max_pixels, 0);
    }
    return open_codec(context, codec, options);
}

extern "C" int av_read_frame(void* context, void* packet) {
    static auto* const read_packet = find_ffmpeg_function<int(void*, void*)>("av_read_frame");
    if (read_packet == nullptr) {
        return -ENOSYS;
    }
    const long blocking_calls_before = count_blocking_calls();
    const auto start_time = std::chrono::steady_clock::now();
    const int status = read_packet(context, packet);
    last_packet_read.end_time = std::chrono::steady_clock::now();
    if (count_blocking_calls() != blocking_calls_before) {
        last_packet_read.wait_duration += *last_packet_read.end_time - start_time;
    }
    return status;
}
