// OpenCV calls that gocv lacks.

#include <algorithm>
#include <cstdint>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/videoio.hpp>
#include <string_view>

#include "ffmpeg_hooks.h"

extern "C" bool grab_frame(void* capture, std::int64_t* decode_nanoseconds, std::int64_t* wait_nanoseconds) {
    last_packet_read = {};
    const auto start_time = std::chrono::steady_clock::now();
    try {
        if (!static_cast<cv::VideoCapture*>(capture)->grab()) {
            return false;
        }
    } catch (const std::exception&) {
        return false;  // for example, out of memory
    }
    const auto now = std::chrono::steady_clock::now();
    *decode_nanoseconds = std::chrono::nanoseconds(now - last_packet_read.end_time.value_or(now)).count();
    // If the hook was not called, the whole call counts as waiting, so frames are never assumed to be queued.
    *wait_nanoseconds = (last_packet_read.end_time ? last_packet_read.wait_duration : now - start_time).count();
    return true;
}

extern "C" bool decode_image(const unsigned char* data, int size, int flags, void* destination) {
    // Given an invalid header, OpenCV 4.6 reports success and leaves the destination unchanged. A sentinel shows that.
    constexpr std::string_view sentinel = "nothing decoded";
    auto& image = *static_cast<cv::Mat*>(destination);
    if (image.total() < sentinel.size()) {
        image.release();
    } else {
        std::ranges::copy(sentinel, image.data);
    }
    try {
        cv::imdecode(cv::_InputArray(data, size), flags, &image);
    } catch (const std::exception&) {
        return false;  // for example, out of memory
    }
    if (image.empty()) {
        return false;
    }
    return image.total() < sentinel.size() || !std::equal(sentinel.begin(), sentinel.end(), image.data);
}
