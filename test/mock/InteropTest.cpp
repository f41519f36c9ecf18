//===- InteropTest.cpp - Buffers, queues and failures, on the mock --------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// test_interop.py runs this among its packages.
//
//===----------------------------------------------------------------------===//

#include "Controls.h"
#include "carina-c/OpenCL.h"

#include <gtest/gtest.h>

#include <cstring>
#include <dlfcn.h>
#include <fstream>
#include <random>
#include <sys/mman.h>
#include <thread>

namespace {

using Values = std::vector<float>;

std::string getMessage(CarinaError *error) {
  std::string message = error ? carinaErrorGetMessage(error) : "";
  carinaErrorDestroy(error);
  return message;
}

#define EXPECT_OK(call) EXPECT_EQ(getMessage(call), "")
#define EXPECT_FAILS(call, cause)                                              \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, cause, getMessage(call))

MockControls &mock = *static_cast<MockControls *>(dlsym(
    dlopen(std::getenv("CARINA_OPENCL_LIBRARY"), RTLD_NOW), "mockControls"));

/// Each package takes one tensor of floats, and gives one.
class InteropTest : public testing::Test {
protected:
  void open(const char *name) {
    ASSERT_EQ(getMessage(carinaPackageOpen(name, &package)), "");
    inputBytes = carinaPackageGetInput(package, 0).bytes;
    outputBytes = carinaPackageGetOutput(package, 0).bytes;
  }
  void TearDown() override {
    for (CarinaBuffer buffer : buffers)
      carinaBufferRelease(buffer);
    for (CarinaSession *session : sessions)
      carinaSessionDestroy(session);
    carinaPackageDestroy(package);
  }

  CarinaSession *start(CarinaTier tier = CarinaTierSpecialised,
                       cl_command_queue queue = nullptr) {
    CarinaSessionOptions options = {.tier = tier, .fill = CarinaFillNan};
    EXPECT_OK(carinaSessionCreateOnQueue(package, 0, &options, queue,
                                         &sessions.emplace_back()));
    // Without it, a first run would start the session's thread.
    EXPECT_OK(carinaSessionPrepare(sessions.back()));
    return sessions.back();
  }
  CarinaBuffer allocate(CarinaSession *session, size_t bytes) {
    EXPECT_OK(carinaBufferCreate(session, bytes, &buffers.emplace_back()));
    return buffers.back();
  }
  Values makeInput() {
    Values values(inputBytes / sizeof(float));
    for (float &value : values)
      value = std::uniform_real_distribution<float>(-1, 1)(random);
    return values;
  }

  CarinaError *tryRun(CarinaSession *session, const Values &input,
                      Values &output) const {
    output.resize(outputBytes / sizeof(float));
    CarinaInput source = {input.data(), inputBytes};
    CarinaOutput target = {output.data(), outputBytes};
    return carinaSessionRun(session, &source, 1, &target, 1);
  }
  Values run(CarinaSession *session, const Values &input) const {
    Values output;
    EXPECT_OK(tryRun(session, input, output));
    return output;
  }
  static void exchange(CarinaSession *session, CarinaBuffer buffer,
                       Values &values, bool writes) {
    void *data = nullptr;
    size_t bytes = values.size() * sizeof(float);
    ASSERT_EQ(getMessage(carinaBufferMap(session, buffer, bytes, &data)), "");
    std::memcpy(writes ? data : values.data(), writes ? values.data() : data,
                bytes);
    EXPECT_OK(carinaBufferUnmap(session, buffer, data));
  }
  Values enqueue(CarinaSession *session, Values input, CarinaBuffer from,
                 CarinaBuffer to) const {
    exchange(session, from, input, /*writes=*/true);
    cl_event done = nullptr;
    EXPECT_OK(
        carinaSessionEnqueue(session, &from, 1, &to, 1, nullptr, 0, &done));
    EXPECT_OK(carinaSessionWait(session, done));
    Values output(outputBytes / sizeof(float));
    exchange(session, to, output, /*writes=*/false);
    return output;
  }

  CarinaPackage *package = nullptr;
  size_t inputBytes = 0, outputBytes = 0;
  std::vector<CarinaSession *> sessions;
  std::vector<CarinaBuffer> buffers;
  std::mt19937 random{std::random_device()()};
};

TEST_F(InteropTest, TakesBuffersInPlaceAndInTurn) {
  open("plain.clpkg");
  CarinaSession *session = start();
  int copies = mock.copies;
  for (int frame = 0; frame < 3; ++frame) {
    Values input = makeInput();
    EXPECT_EQ(enqueue(session, input, allocate(session, inputBytes),
                      allocate(session, outputBytes)),
              run(session, input));
    EXPECT_EQ(carinaSessionCountCopies(session), 0U);
  }
  EXPECT_EQ(mock.copies, copies);
}

TEST_F(InteropTest, CopiesWhatItCannotTakeInPlace) {
  open("plain.clpkg");
  CarinaSession *session = start(), *generic = start(CarinaTierGeneric);
  Values input = makeInput(), expected = run(session, input);
  CarinaBuffer from = allocate(session, inputBytes + outputBytes),
               to = allocate(session, outputBytes);
  EXPECT_EQ(enqueue(session, input, {from.memory, 0}, {to.memory, 4}),
            expected);
  EXPECT_EQ(carinaSessionCountCopies(session), 2U);
  EXPECT_EQ(enqueue(session, input, from, from), expected);
  EXPECT_EQ(carinaSessionCountCopies(session), 1U);
  EXPECT_EQ(enqueue(generic, input, from, to), run(generic, input));
  EXPECT_EQ(carinaSessionCountCopies(generic), 2U);

  to.offset = 4096 + outputBytes;
  EXPECT_FAILS(
      carinaSessionEnqueue(session, &from, 1, &to, 1, nullptr, 0, nullptr),
      "but its buffer has");
  EXPECT_FAILS(
      carinaSessionEnqueue(session, &from, 1, &to, 0, nullptr, 0, nullptr),
      "1 outputs, but 0 are given");
}

TEST_F(InteropTest, RunsOnTheCallersQueueAfterItsEvent) {
  open("plain.clpkg");
  CarinaSession *own = start();
  cl_device_id device = nullptr;
  clGetCommandQueueInfo(carinaSessionGetQueue(own), CL_QUEUE_DEVICE,
                        sizeof(cl_device_id), static_cast<void *>(&device),
                        nullptr);
  cl_context context =
      clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr),
                   unordered = clCreateCommandQueue(
                       context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
                       nullptr);
  EXPECT_FAILS(carinaSessionCreateOnQueue(package, 0, nullptr, unordered,
                                          &sessions.emplace_back()),
               "in order");
  CarinaSession *session = start(CarinaTierSpecialised, queue);
  EXPECT_EQ(carinaSessionGetQueue(session), queue);
  cl_event gate = clCreateUserEvent(context, nullptr), done = nullptr;
  clReleaseCommandQueue(queue);
  clReleaseCommandQueue(unordered);
  clReleaseContext(context);

  CarinaBuffer from = allocate(session, inputBytes),
               to = allocate(session, outputBytes),
               foreign = allocate(own, inputBytes);
  EXPECT_FAILS(
      carinaSessionEnqueue(session, &foreign, 1, &to, 1, nullptr, 0, nullptr),
      "no buffer of the session's context");
  Values input = makeInput(), output(outputBytes / sizeof(float));
  exchange(session, from, input, /*writes=*/true);
  EXPECT_OK(carinaSessionEnqueue(session, &from, 1, &to, 1, &gate, 1, &done));
  cl_int status = CL_COMPLETE;
  clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status),
                 &status, nullptr);
  EXPECT_GT(status, CL_COMPLETE);
  clSetUserEventStatus(gate, CL_COMPLETE);
  EXPECT_OK(carinaSessionWait(session, done));
  clReleaseEvent(gate);
  exchange(session, to, output, /*writes=*/false);
  EXPECT_EQ(output, run(own, input));
}

TEST_F(InteropTest, KeepsStateAcrossBothKindsOfRun) {
  open("stateful.clpkg");
  CarinaSession *session = start(), *plain = start();
  CarinaBuffer from = allocate(session, inputBytes),
               to = allocate(session, outputBytes);
  Values input = makeInput(), first = run(plain, input);
  EXPECT_EQ(enqueue(session, input, from, to), first);
  for (bool isOnHost : {false, true, false, false}) {
    Values expected = run(plain, input);
    EXPECT_NE(expected, first);
    EXPECT_EQ(isOnHost ? run(session, input)
                       : enqueue(session, input, from, to),
              expected);
  }
  carinaSessionReset(session);
  EXPECT_EQ(enqueue(session, input, from, to), first);
}

TEST_F(InteropTest, StateDoesNotMakeARunWaitForItsEvents) {
  open("stateful.clpkg");
  CarinaSession *session = start();
  CarinaBuffer from = allocate(session, inputBytes),
               to = allocate(session, outputBytes);
  cl_context context = nullptr;
  clGetCommandQueueInfo(carinaSessionGetQueue(session), CL_QUEUE_CONTEXT,
                        sizeof(cl_context), static_cast<void *>(&context),
                        nullptr);
  cl_event gate = clCreateUserEvent(context, nullptr), done = nullptr;
  EXPECT_OK(carinaSessionEnqueue(session, &from, 1, &to, 1, &gate, 1, nullptr));
  carinaSessionReset(session);
  EXPECT_OK(carinaSessionEnqueue(session, &from, 1, &to, 1, nullptr, 0, &done));
  clSetUserEventStatus(gate, CL_COMPLETE);
  EXPECT_OK(carinaSessionWait(session, done));
  clReleaseEvent(gate);
}

TEST_F(InteropTest, RunsALoopThroughTheHost) {
  open("loop.clpkg");
  CarinaSession *session = start();
  Values input = makeInput();
  EXPECT_EQ(enqueue(session, input, allocate(session, inputBytes),
                    allocate(session, outputBytes)),
            run(session, input));
}

TEST_F(InteropTest, ImportsEachVendorsWay) {
  open("plain.clpkg");
  size_t bytes = inputBytes + 4096;
  int descriptor = memfd_create("frame", 0);
  ASSERT_EQ(ftruncate(descriptor, static_cast<off_t>(bytes)), 0);
  auto *frame = static_cast<char *>(
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0));
  for (std::string extension :
       {"cl_arm_import_memory_dma_buf",
        "cl_arm_import_memory_android_hardware_buffer",
        "cl_qcom_dmabuf_host_ptr", "cl_qcom_android_ahardwarebuffer_host_ptr",
        ""}) {
    setenv("MOCK_EXTENSIONS", extension.c_str(), 1);
    CarinaSession *session = start();
    CarinaBuffer from = {}, to = allocate(session, outputBytes);
    CarinaError *error =
        extension.find("android") == std::string::npos
            ? carinaBufferImportDmaBuf(session, descriptor, frame, bytes, &from)
            : carinaBufferImportHardwareBuffer(
                  session, reinterpret_cast<AHardwareBuffer *>(frame), bytes,
                  &from);
    if (extension.empty()) {
      EXPECT_FAILS(error, "cannot import a dma-buf: it has neither");
      break;
    }
    ASSERT_EQ(getMessage(error), "");
    Values input = makeInput(), output(outputBytes / sizeof(float));
    std::memcpy(frame + from.offset, input.data(), inputBytes);
    EXPECT_OK(
        carinaSessionEnqueue(session, &from, 1, &to, 1, nullptr, 0, nullptr));
    EXPECT_EQ(carinaSessionCountCopies(session), 0U);
    exchange(session, to, output, /*writes=*/false);
    EXPECT_EQ(output, run(session, input)) << extension;
    carinaBufferRelease(from);
    // The next session then describes the device anew.
    carinaSessionDestroy(std::exchange(sessions.back(), nullptr));
  }
}

TEST_F(InteropTest, SessionsShareTheWeights) {
  open("plain.clpkg");
  int uploads = mock.uploads;
  CarinaSession *first = start(), *second = start();
  EXPECT_EQ(mock.uploads, uploads + 1);
  Values input = makeInput(), expected = run(first, input);
  carinaSessionDestroy(std::exchange(sessions.front(), nullptr));
  EXPECT_EQ(run(second, input), expected);
}

TEST_F(InteropTest, ANewSessionWorksAfterAFailure) {
  open("plain.clpkg");
  mock.lacksMemory = true;
  EXPECT_FAILS(carinaSessionCreate(package, nullptr, &sessions.emplace_back()),
               "for the arena: CL_MEM_OBJECT_ALLOCATION_FAILURE");
  mock.lacksMemory = false;
  CarinaSession *session = start();
  Values input = makeInput(), expected = run(session, input), output;
  mock.losesDevice = true;
  for (int attempt = 0; attempt < 2; ++attempt)
    EXPECT_FAILS(tryRun(session, input, output), "CL_DEVICE_NOT_AVAILABLE");
  EXPECT_EQ(run(start(), input), expected);
}

TEST_F(InteropTest, OpensAPartOfAFile) {
  std::string file(
      std::istreambuf_iterator<char>(std::ifstream("plain.clpkg").rdbuf()), {});
  open("plain.clpkg");
  Values input = makeInput(), expected = run(start(), input);
  for (size_t offset : {4096 + 128, 5004}) {
    int descriptor = memfd_create("apk", 0);
    ASSERT_EQ(pwrite(descriptor, file.data(), file.size(),
                     static_cast<off_t>(offset)),
              std::ssize(file));
    carinaPackageDestroy(package);
    EXPECT_FAILS(carinaPackageOpenDescriptor(descriptor, offset + 1,
                                             file.size(), &package),
                 "are wanted from");
    ASSERT_EQ(getMessage(carinaPackageOpenDescriptor(descriptor, offset,
                                                     file.size(), &package)),
              "");
    close(descriptor);
    EXPECT_EQ(run(start(), input), expected);
  }
}

/// This would never end if it waited. The process then exits during the build.
TEST_F(InteropTest, ClosesWhileTheDriverBuilds) {
  open("plain.clpkg");
  int notes = 0;
  CarinaSessionOptions options = {
      .disableCache = true,
      .log = [](const char *, void *count) { ++*static_cast<int *>(count); },
      .logUserData = &notes};
  CarinaSession *session = nullptr;
  ASSERT_EQ(getMessage(carinaSessionCreate(package, &options, &session)), "");
  int builds = mock.builds;
  mock.holdsBuilds = true;
  run(session, makeInput());
  while (mock.builds == builds)
    std::this_thread::yield();
  carinaSessionDestroy(session);
  EXPECT_GT(notes, 0);
  mock.holdsBuilds = false;
}

} // namespace
