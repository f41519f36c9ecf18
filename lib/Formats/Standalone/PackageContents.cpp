//===- PackageContents.cpp - Writing and reading a .clpkg -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Formats/PackageContents.h"

#include "carina/Formats/PackageFile.h"

#include <algorithm>
#include <cstring>
#include <numeric>

using namespace carina;
using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

static_assert(static_cast<int>(ElementType::Float16) ==
                  static_cast<int>(clpkg::ElementType::Float16),
              "element types are stored by their number");

bool carina::isPackage(ByteSpan file) {
  const auto &magic = clpkg::Header::kMagic;
  return asText(file).starts_with({magic.data(), magic.size()});
}

std::vector<PackageFunction> Package::getFunctions() const {
  if (!functions.empty())
    return functions;
  std::vector<uint32_t> all(state.size());
  std::iota(all.begin(), all.end(), 0);
  return {{name, true, inputs, outputs, all}};
}

std::vector<std::string> Package::getEntryNames() const {
  std::vector<std::string> names;
  for (const PackageFunction &function : getFunctions())
    if (function.isEntry)
      names.push_back(function.name);
  return names;
}

// Writing

namespace {
class IndexWriter {
public:
  explicit IndexWriter(const Package &package) : package(package) {}

  ByteSpan write() {
    auto inputs = add(package.inputs), outputs = add(package.outputs);
    auto programs = add(package.programs);
    auto plans = add(package.plans);
    auto binaries = add(package.binaries);
    auto state = add(package.state);
    auto functions = add(package.functions);
    builder.Finish(clpkg::CreateIndexDirect(
        builder, &inputs, &outputs, &programs, &plans, &binaries, &state,
        package.name.c_str(), &functions));
    return {builder.GetBufferPointer(), builder.GetSize()};
  }

private:
  Offset<flatbuffers::String> addOne(const std::string &text) {
    return builder.CreateString(text);
  }
  static clpkg::Argument addOne(PackageArgument argument) {
    return {argument.kind, argument.bits};
  }
  static clpkg::Port addOne(PackagePort port) {
    return {port.argument, port.tensor, port.unit, port.start};
  }
  Offset<clpkg::Tensor> addOne(const TensorInfo &info) {
    return clpkg::CreateTensorDirect(
        builder, info.name.c_str(), static_cast<clpkg::ElementType>(info.type),
        &info.shape, &info.scales, &info.zeroPoints, info.quantizedDimension,
        info.signatureName.c_str());
  }
  Offset<clpkg::Program> addOne(const PackageProgram &program) {
    // A vendor's built-ins change only the options.
    auto source = builder.CreateSharedString(program.source);
    return clpkg::CreateProgram(builder, source,
                                builder.CreateSharedString(program.options));
  }
  Offset<clpkg::View> addOne(const PackageView &view) {
    return clpkg::CreateView(builder, view.isConstant, view.texel, view.offset,
                             view.bytes);
  }
  Offset<clpkg::Binary> addOne(const PackageBinary &binary) {
    return clpkg::CreateBinaryDirect(builder, binary.device.c_str(),
                                     binary.driver.c_str(), &binary.programs,
                                     &binary.data);
  }
  Offset<clpkg::Constant> addOne(const std::vector<uint8_t> &data) {
    return clpkg::CreateConstantDirect(builder, &data);
  }
  Offset<clpkg::Step> addOne(const PackageStep &step) {
    return clpkg::CreateStepDirect(builder, step.kind, &step.callees,
                                   &step.operands);
  }
  Offset<clpkg::Function> addOne(const PackageFunction &function);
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

Offset<clpkg::Function> IndexWriter::addOne(const PackageFunction &function) {
  auto inputs = add(function.inputs), outputs = add(function.outputs);
  auto constants = add(function.constants);
  auto steps = add(function.steps);
  return clpkg::CreateFunctionDirect(
      builder, function.name.c_str(), function.isEntry, &inputs, &outputs,
      &function.state, &constants, &steps, &function.results);
}

Offset<clpkg::Launch> IndexWriter::addOne(const PackageLaunch &launch) {
  auto arguments = add(launch.arguments);
  auto ports = add(launch.ports);
  PackagePlace place = launch.result.value_or(PackagePlace());
  clpkg::Place result(place.offset, place.elements,
                      static_cast<clpkg::ElementType>(place.type));
  return clpkg::CreateLaunchDirect(
      builder, launch.program, launch.kernel.c_str(), &launch.globalSize,
      &launch.localSize, launch.needsLocalSize, &arguments,
      launch.operatorName.c_str(), launch.products,
      launch.result ? &result : nullptr, launch.activationBytes,
      launch.constantBytes, &ports);
}

Offset<clpkg::Plan> IndexWriter::addOne(const PackagePlan &plan) {
  auto extensions = add(plan.extensions);
  auto launches = add(plan.launches);
  auto views = add(plan.views);
  return clpkg::CreatePlanDirect(
      builder, plan.deviceClass, plan.tier, &extensions, plan.arenaBytes,
      plan.constantsOffset,
      plan.constantsBytes.value_or(package.constants.size() -
                                   plan.constantsOffset),
      &plan.inputOffsets, &plan.outputOffsets, &launches, plan.function,
      plan.family.c_str(), &views);
}

Result<std::vector<uint8_t>> carina::encodePackage(const Package &package) {
  for (const PackagePlan &plan : package.plans)
    if (plan.constantsOffset % PackagePlan::kConstantsAlignment != 0)
      return Failure::because(
          "a plan's constants start at ", plan.constantsOffset,
          ", which is not a multiple of ", PackagePlan::kConstantsAlignment);
  IndexWriter writer(package);
  ByteSpan index = writer.write();
  clpkg::Header header = {.indexBytes = index.size()};
  header.fileBytes = header.getConstantsOffset() + package.constants.size();

  std::vector<uint8_t> file(header.fileBytes);
  std::ranges::copy(index, file.begin() + sizeof(header));
  std::ranges::copy(package.constants,
                    file.begin() + header.getConstantsOffset());
  std::memcpy(file.data(), &header, sizeof(header));
  header.checksum = clpkg::computeChecksum(file);
  std::memcpy(file.data(), &header, sizeof(header));

  if (auto checked = clpkg::File::open(file); !checked)
    return checked.getFailure();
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

static std::vector<TensorInfo> readTensors(const clpkg::Tensors *tensors) {
  std::vector<TensorInfo> infos;
  for (const clpkg::Tensor *tensor : *tensors)
    infos.push_back(readTensor(*tensor));
  return infos;
}

static PackageFunction readFunction(const clpkg::Function &stored) {
  PackageFunction function = {
      stored.name()->str(), stored.is_entry(), readTensors(stored.inputs()),
      readTensors(stored.outputs()), copyOf(stored.state())};
  for (const clpkg::Constant *constant : *stored.constants())
    function.constants.push_back(copyOf(constant->data()));
  for (const clpkg::Step *step : *stored.steps())
    function.steps.push_back(
        {step->kind(), copyOf(step->callees()), copyOf(step->operands())});
  function.results = copyOf(stored.results());
  return function;
}

static PackageLaunch readLaunch(const clpkg::Launch &stored) {
  PackageLaunch launch = {
      stored.program(), stored.kernel()->str(), copyOf(stored.global_size()),
      copyOf(stored.local_size()), stored.needs_local_size()};
  for (const clpkg::Argument *argument : *stored.arguments())
    launch.arguments.push_back({argument->kind(), argument->bits()});
  launch.operatorName = stored.operator_name()->str();
  launch.products = stored.products();
  launch.activationBytes = stored.activation_bytes();
  launch.constantBytes = stored.constant_bytes();
  if (stored.ports())
    for (const clpkg::Port *port : *stored.ports())
      launch.ports.push_back(
          {port->argument(), port->tensor(), port->unit(), port->start()});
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
                      .outputOffsets = copyOf(stored.output_offsets()),
                      .function = stored.function()};
  for (const flatbuffers::String *extension : *stored.extensions())
    plan.extensions.push_back(extension->str());
  for (const clpkg::Launch *launch : *stored.launches())
    plan.launches.push_back(readLaunch(*launch));
  plan.family = flatbuffers::GetString(stored.family());
  if (stored.views())
    for (const clpkg::View *view : *stored.views())
      plan.views.push_back(
          {view->is_constant(), view->texel(), view->offset(), view->bytes()});
  return plan;
}

Result<Package> carina::decodePackage(ByteSpan bytes) {
  auto file = clpkg::File::open(bytes);
  if (!file)
    return file.getFailure();
  const clpkg::Index &index = *file->index;
  Package package;
  package.inputs = readTensors(index.inputs());
  package.outputs = readTensors(index.outputs());
  package.state = readTensors(index.state());
  if (index.name())
    package.name = index.name()->str();
  if (index.functions())
    for (const clpkg::Function *function : *index.functions())
      package.functions.push_back(readFunction(*function));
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
