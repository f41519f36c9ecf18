//===- Package.cpp - A model compiled for OpenCL --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Formats/Package.h"

#include "carina/Formats/PackageFile.h"
#include "carina/Support/Error.h"

#include "llvm/ADT/STLExtras.h"

using namespace carina;
using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;
using llvm::ArrayRef;

static_assert(static_cast<int>(ElementType::Float16) ==
                  static_cast<int>(clpkg::ElementType::Float16),
              "element types are stored by their number");

bool carina::isPackage(ArrayRef<uint8_t> file) {
  return llvm::equal(file.take_front(clpkg::Header::kMagic.size()),
                     clpkg::Header::kMagic);
}

// Writing

namespace {
class IndexWriter {
public:
  explicit IndexWriter(const Package &package) : package(package) {}

  ArrayRef<uint8_t> write() {
    auto inputs = add(package.inputs), outputs = add(package.outputs);
    auto programs = add(package.programs);
    auto plans = add(package.plans);
    auto binaries = add(package.binaries);
    auto state = add(package.state);
    builder.Finish(clpkg::CreateIndexDirect(
        builder, &inputs, &outputs, &programs, &plans, &binaries, &state));
    return {builder.GetBufferPointer(), builder.GetSize()};
  }

private:
  Offset<flatbuffers::String> addOne(const std::string &text) {
    return builder.CreateString(text);
  }
  static clpkg::Argument addOne(PackageArgument argument) {
    return {argument.kind, argument.bits};
  }
  Offset<clpkg::Tensor> addOne(const TensorInfo &info) {
    return clpkg::CreateTensorDirect(
        builder, info.name.c_str(), static_cast<clpkg::ElementType>(info.type),
        &info.shape, &info.scales, &info.zeroPoints, info.quantizedDimension,
        info.signatureName.c_str());
  }
  Offset<clpkg::Program> addOne(const PackageProgram &program) {
    return clpkg::CreateProgramDirect(builder, program.source.c_str(),
                                      program.options.c_str());
  }
  Offset<clpkg::Binary> addOne(const PackageBinary &binary) {
    return clpkg::CreateBinaryDirect(builder, binary.device.c_str(),
                                     binary.driver.c_str(), &binary.programs,
                                     &binary.data);
  }
  Offset<clpkg::Launch> addOne(const PackageLaunch &launch);
  Offset<clpkg::Plan> addOne(const PackagePlan &plan);

  template <typename T>
  auto add(const std::vector<T> &items) -> std::vector<decltype(addOne(T()))> {
    std::vector<decltype(addOne(T()))> added;
    added.reserve(items.size());
    for (const T &item : items)
      added.push_back(addOne(item));
    return added;
  }

  const Package &package;
  FlatBufferBuilder builder;
};
} // namespace

Offset<clpkg::Launch> IndexWriter::addOne(const PackageLaunch &launch) {
  auto arguments = add(launch.arguments);
  PackagePlace place = launch.result.value_or(PackagePlace());
  clpkg::Place result(place.offset, place.elements,
                      static_cast<clpkg::ElementType>(place.type));
  return clpkg::CreateLaunchDirect(
      builder, launch.program, launch.kernel.c_str(), &launch.globalSize,
      &launch.localSize, launch.needsLocalSize, &arguments,
      launch.operatorName.c_str(), launch.products,
      launch.result ? &result : nullptr);
}

Offset<clpkg::Plan> IndexWriter::addOne(const PackagePlan &plan) {
  auto extensions = add(plan.extensions);
  auto launches = add(plan.launches);
  return clpkg::CreatePlanDirect(
      builder, plan.deviceClass, plan.tier, &extensions, plan.arenaBytes,
      plan.constantsOffset,
      plan.constantsBytes.value_or(package.constants.size() -
                                   plan.constantsOffset),
      &plan.inputOffsets, &plan.outputOffsets, &launches);
}

llvm::Expected<std::vector<uint8_t>>
carina::writePackage(const Package &package) {
  for (const PackagePlan &plan : package.plans)
    if (plan.constantsOffset % PackagePlan::kConstantsAlignment != 0)
      return makeError("a plan's constants start at {0}, which is not a "
                       "multiple of {1}",
                       plan.constantsOffset, PackagePlan::kConstantsAlignment);
  IndexWriter writer(package);
  ArrayRef<uint8_t> index = writer.write();
  clpkg::Header header = {.indexBytes = index.size()};
  header.fileBytes = header.getConstantsOffset() + package.constants.size();

  std::vector<uint8_t> file(header.fileBytes);
  llvm::copy(index, file.begin() + sizeof(header));
  llvm::copy(package.constants, file.begin() + header.getConstantsOffset());
  std::memcpy(file.data(), &header, sizeof(header));
  header.checksum = clpkg::computeChecksum(file);
  std::memcpy(file.data(), &header, sizeof(header));

  if (auto checked = clpkg::File::open(file); !checked)
    return llvm::createStringError(checked.getFailure().message);
  return file;
}

// Reading

template <typename T>
static std::vector<T> copyOf(const flatbuffers::Vector<T> *items) {
  return {items->begin(), items->end()};
}

static TensorInfo readTensor(const clpkg::Tensor &tensor) {
  return {
      tensor.name()->str(),          static_cast<ElementType>(tensor.type()),
      copyOf(tensor.shape()),        copyOf(tensor.scales()),
      copyOf(tensor.zero_points()),  tensor.quantized_dimension(),
      tensor.signature_name()->str()};
}

static PackageLaunch readLaunch(const clpkg::Launch &stored) {
  PackageLaunch launch = {
      stored.program(), stored.kernel()->str(), copyOf(stored.global_size()),
      copyOf(stored.local_size()), stored.needs_local_size()};
  for (const clpkg::Argument *argument : *stored.arguments())
    launch.arguments.push_back({argument->kind(), argument->bits()});
  launch.operatorName = stored.operator_name()->str();
  launch.products = stored.products();
  if (const clpkg::Place *place = stored.result())
    launch.result = {place->offset(), place->elements(),
                     static_cast<ElementType>(place->type())};
  return launch;
}

static PackagePlan readPlan(const clpkg::Plan &stored) {
  PackagePlan plan = {.deviceClass = stored.device_class(),
                      .tier = stored.tier(),
                      .arenaBytes = stored.arena_bytes(),
                      .constantsOffset = stored.constants_offset(),
                      .constantsBytes = stored.constants_bytes(),
                      .inputOffsets = copyOf(stored.input_offsets()),
                      .outputOffsets = copyOf(stored.output_offsets())};
  for (const flatbuffers::String *extension : *stored.extensions())
    plan.extensions.push_back(extension->str());
  for (const clpkg::Launch *launch : *stored.launches())
    plan.launches.push_back(readLaunch(*launch));
  return plan;
}

llvm::Expected<Package> carina::readPackage(ArrayRef<uint8_t> bytes) {
  auto file = clpkg::File::open({bytes.data(), bytes.size()});
  if (!file)
    return llvm::createStringError(file.getFailure().message);
  const clpkg::Index &index = *file->index;
  Package package;
  for (const clpkg::Tensor *tensor : *index.inputs())
    package.inputs.push_back(readTensor(*tensor));
  for (const clpkg::Tensor *tensor : *index.outputs())
    package.outputs.push_back(readTensor(*tensor));
  for (const clpkg::Tensor *tensor : *index.state())
    package.state.push_back(readTensor(*tensor));
  package.constants.assign(file->constants.begin(), file->constants.end());
  for (const clpkg::Program *program : *index.programs())
    package.programs.push_back(
        {program->source()->str(), program->options()->str()});
  for (const clpkg::Plan *plan : *index.plans())
    package.plans.push_back(readPlan(*plan));
  for (const clpkg::Binary *binary : *index.binaries())
    package.binaries.push_back(
        {binary->device()->str(), binary->driver()->str(),
         copyOf(binary->programs()), copyOf(binary->data())});
  return package;
}
