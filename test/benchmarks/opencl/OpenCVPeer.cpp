//===- OpenCVPeer.cpp - Runs an ONNX model on OpenCV's OpenCL -------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The arguments and the output are those of tinygrad_peer.py. The clock starts
// when the libraries are loaded.
//
//===----------------------------------------------------------------------===//

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <opencv2/core/ocl.hpp>
#include <opencv2/dnn.hpp>
#include <sys/resource.h>

/// Wall and CPU time in milliseconds, the latter with child processes.
static cv::Vec2d readClocks() {
  std::chrono::duration<double, std::milli> wall =
      std::chrono::steady_clock::now().time_since_epoch();
  double cpu = 0;
  for (int who : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
    rusage usage = {};
    getrusage(who, &usage);
    for (timeval time : {usage.ru_utime, usage.ru_stime})
      cpu += time.tv_sec * 1e3 + time.tv_usec * 1e-3;
  }
  return {wall.count(), cpu};
}

static double getMedian(std::vector<cv::Vec2d> times, int clock) {
  std::ranges::sort(times, {}, [&](cv::Vec2d time) { return time[clock]; });
  return times[times.size() / 2][clock];
}

int main(int argc, char **argv) {
  std::vector<int> shape;
  for (int i = 5; i < argc; ++i)
    shape.push_back(std::stoi(argv[i]));
  cv::Mat image(shape, CV_32F), result;
  std::ifstream(argv[2], std::ios::binary)
      .read(image.ptr<char>(), image.total() * sizeof(float));

  cv::Vec2d start = readClocks();
  // Without a device, OpenCV would quietly run its own CPU code.
  if (!cv::ocl::useOpenCL()) {
    std::cerr << "OpenCV finds no OpenCL device\n";
    return 1;
  }
  cv::dnn::Net network = cv::dnn::readNetFromONNX(argv[1]);
  network.setPreferableBackend(cv::dnn::DNN_BACKEND_OPENCV);
  network.setPreferableTarget(cv::dnn::DNN_TARGET_OPENCL);
  auto infer = [&] {
    cv::Vec2d before = readClocks();
    network.setInput(image);
    result = network.forward();
    return readClocks() - before;
  };

  infer();
  cv::Vec2d first = readClocks() - start;
  std::vector<cv::Vec2d> latencies(std::stoi(argv[4]));
  std::ranges::generate(latencies, infer);
  std::ofstream(argv[3], std::ios::binary)
      .write(result.ptr<char>(), result.total() * sizeof(float));
  std::cout << R"({"device": ")" << cv::ocl::Device::getDefault().name()
            << R"(", "first_result_ms": )" << first[0]
            << R"(, "first_result_cpu_ms": )" << first[1]
            << R"(, "latency_ms": )" << getMedian(latencies, 0)
            << R"(, "latency_cpu_ms": )" << getMedian(latencies, 1)
            << R"(, "version": ")" CV_VERSION "\"}\n";
}
