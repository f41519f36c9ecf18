//===- PackageFile.cpp - Checked access to a .clpkg file ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Formats/PackageFile.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#define XXH_INLINE_ALL
#include <xxhash.h>

using namespace carina;
using namespace carina::clpkg;

static_assert(std::endian::native == std::endian::little);
static_assert(sizeof(Header) == 32);

/// How deep functions may call each other.
static constexpr int kMaxCallDepth = 32;

uint64_t clpkg::computeChecksum(std::span<const uint8_t> file) {
  file = file.subspan(offsetof(Header, indexBytes));
  return XXH3_64bits(file.data(), file.size());
}

uint64_t clpkg::getElementBytes(ElementType type) {
  switch (type) {
  case ElementType::Bool:
  case ElementType::Int8:
  case ElementType::UInt8:
    return 1;
  case ElementType::Int16:
  case ElementType::Float16:
    return 2;
  case ElementType::Int32:
  case ElementType::Float32:
    return 4;
  case ElementType::Int64:
    return 8;
  }
  return 0;
}

/// The verifier aligns only a list's length, which takes 4 bytes.
template <typename T>
static bool isAligned(const flatbuffers::Vector<T> &list) {
  return list.size() == 0 ||
         reinterpret_cast<uintptr_t>(list.Data()) % alignof(T) == 0;
}

static bool isAligned(const Index &index) {
  std::vector<const Tensors *> lists = {index.inputs(), index.outputs(),
                                        index.state()};
  if (index.functions())
    for (const Function *function : *index.functions())
      lists.insert(lists.end(), {function->inputs(), function->outputs()});
  for (const Tensors *list : lists)
    for (const Tensor *tensor : *list)
      if (!isAligned(*tensor->shape()) || !isAligned(*tensor->zero_points()))
        return false;
  for (const Plan *plan : *index.plans())
    if (!isAligned(*plan->input_offsets()) ||
        !isAligned(*plan->output_offsets()))
      return false;
  return true;
}

/// Nothing if the type or the shape makes no sense.
static std::optional<uint64_t> tryGetByteSize(const Tensor &tensor) {
  int64_t bytes = getElementBytes(tensor.type());
  if (bytes == 0)
    return std::nullopt;
  for (int64_t size : *tensor.shape())
    if (size < 0 || __builtin_mul_overflow(bytes, size, &bytes))
      return std::nullopt;
  return bytes;
}

uint64_t clpkg::getByteSize(const Tensor &tensor) {
  return tryGetByteSize(tensor).value_or(0);
}

static bool fits(uint64_t offset, uint64_t bytes, uint64_t limit) {
  return offset <= limit && bytes <= limit - offset;
}

/// `own`, followed by the function's state.
static std::vector<const Tensor *> withState(const Tensors &own,
                                             const FunctionView &function,
                                             const Index &index) {
  std::vector<const Tensor *> tensors(own.begin(), own.end());
  for (uint32_t number : function.state)
    tensors.push_back(index.state()->Get(number));
  return tensors;
}

static MaybeFailure checkPlaces(const char *role,
                                const std::vector<const Tensor *> &tensors,
                                const flatbuffers::Vector<uint64_t> &offsets,
                                uint64_t arenaBytes) {
  if (offsets.size() != tensors.size())
    return Failure::because("it places ", offsets.size(), " of ",
                            tensors.size(), " ", role, "s");
  for (uint32_t i = 0; i < tensors.size(); ++i) {
    std::optional<uint64_t> bytes = tryGetByteSize(*tensors[i]);
    if (!bytes)
      return Failure::because(role, " ", i, " has an invalid type or shape");
    if (!fits(offsets[i], *bytes, arenaBytes))
      return Failure::because(role, " ", i, " lies outside the arena");
  }
  return std::nullopt;
}

static MaybeFailure checkLaunch(const Launch &launch, const Index &index,
                                size_t numViews, size_t numTensors) {
  if (launch.program() >= index.programs()->size())
    return Failure::because("there is no program ", launch.program());
  const auto &global = *launch.global_size(), &local = *launch.local_size();
  if (global.size() < 1 || global.size() > 3)
    return Failure::because("it has ", global.size(), " dimensions");
  if (local.size() != 0 && local.size() != global.size())
    return Failure::because("its local and global sizes differ in rank");
  for (uint32_t i = 0; i < global.size(); ++i) {
    if (global[i] == 0)
      return Failure::because("it has a global size of 0");
    if (local.size() != 0 && (local[i] == 0 || global[i] % local[i] != 0))
      return Failure::because("local size ", local[i],
                              " does not divide global size ", global[i]);
  }
  for (const Argument *argument : *launch.arguments()) {
    if (argument->kind() > ArgumentKind::MAX)
      return Failure::because("it has an argument of an unknown kind");
    if (argument->kind() == ArgumentKind::View && argument->bits() >= numViews)
      return Failure::because("there is no view ", argument->bits());
  }
  if (launch.ports())
    for (const Port *port : *launch.ports())
      if (port->argument() + uint64_t{1} >= launch.arguments()->size() ||
          port->tensor() >= numTensors || port->unit() == 0)
        return Failure::because("it has a port that leads nowhere");
  if (launch.result() && launch.result()->type() > ElementType::MAX)
    return Failure::because("its result has an unknown type");
  return std::nullopt;
}

static MaybeFailure checkPlan(const Plan &plan, const File &file) {
  if (plan.device_class() > DeviceClass::MAX || plan.tier() > Tier::MAX)
    return Failure::because("it has an unknown device class or tier");
  if (!fits(plan.constants_offset(), plan.constants_bytes(),
            file.constants.size()))
    return Failure::because("its constants lie outside the file");
  const FunctionView &function = file.functions[plan.function()];
  if (auto failure = checkPlaces(
          "input", withState(*function.inputs, function, *file.index),
          *plan.input_offsets(), plan.arena_bytes()))
    return failure;
  if (auto failure = checkPlaces(
          "output", withState(*function.outputs, function, *file.index),
          *plan.output_offsets(), plan.arena_bytes()))
    return failure;
  size_t numViews = plan.views() ? plan.views()->size() : 0;
  for (uint32_t i = 0; i < numViews; ++i)
    if (const View &view = *plan.views()->Get(i);
        view.texel() > Texel::MAX ||
        !fits(view.offset(), view.bytes(), plan.arena_bytes()))
      return Failure::because(
          "view ", i, " has an unknown type, or lies outside the arena");
  for (const Launch *launch : *plan.launches())
    if (auto failure = checkLaunch(*launch, *file.index, numViews,
                                   plan.input_offsets()->size() +
                                       plan.output_offsets()->size()))
      return Failure::because("launch of '", launch->kernel()->str(),
                              "': ", failure->message);
  return std::nullopt;
}

using Sizes = std::vector<uint64_t>;

template <typename List>
static Sizes getSizes(const List &tensors) {
  Sizes sizes;
  for (const Tensor *tensor : tensors)
    sizes.push_back(getByteSize(*tensor));
  return sizes;
}

/// Nothing if a value does not exist.
static std::optional<Sizes>
select(const Sizes &values, const flatbuffers::Vector<uint32_t> &numbers) {
  Sizes selected;
  for (uint32_t number : numbers) {
    if (number >= values.size())
      return std::nullopt;
    selected.push_back(values[number]);
  }
  return selected;
}

/// Appends the sizes of its results to `values`.
static bool isSound(const Step &step, const File &file, Sizes &values) {
  std::optional<Sizes> operands = select(values, *step.operands());
  if (!operands || step.kind() > StepKind::MAX ||
      step.callees()->size() != (step.kind() == StepKind::Call ? 1 : 2))
    return false;
  const Sizes condition = {1};
  if (step.kind() == StepKind::If) {
    if (operands->empty() || operands->front() != 1)
      return false;
    operands->erase(operands->begin());
  }
  std::vector<Sizes> results;
  for (uint32_t number : *step.callees()) {
    const FunctionView &callee = file.functions[number];
    if (!callee.state.empty() || getSizes(*callee.inputs) != *operands)
      return false;
    results.push_back(getSizes(*callee.outputs));
  }
  values.insert(values.end(), results.back().begin(), results.back().end());
  return step.kind() == StepKind::While
             ? results.front() == condition && results.back() == *operands
             : results.front() == results.back();
}

static MaybeFailure checkSteps(const File &file, uint32_t number,
                               std::vector<int> &depths) {
  const FunctionView &function = file.functions[number];
  const Function &stored = *file.index->functions()->Get(number);
  for (const Tensors *list : {function.inputs, function.outputs})
    for (const Tensor *tensor : withState(*list, function, *file.index))
      if (tryGetByteSize(*tensor).value_or(UINT64_MAX) > INT32_MAX)
        return Failure::because("a tensor has an invalid type or shape");
  Sizes values = getSizes(withState(*function.inputs, function, *file.index));
  for (const Constant *constant : *stored.constants())
    values.push_back(constant->data()->size());
  for (const Step *step : *stored.steps()) {
    for (uint32_t callee : *step->callees()) {
      if (callee <= number || callee >= depths.size() ||
          depths[number] == kMaxCallDepth)
        return Failure::because("it cannot call function ", callee);
      depths[callee] = std::max(depths[callee], depths[number] + 1);
    }
    if (!isSound(*step, file, values))
      return Failure::because("a step does not fit the functions that it runs");
  }
  if (select(values, *stored.results()) !=
      getSizes(withState(*function.outputs, function, *file.index)))
    return Failure::because("its results do not fit its outputs");
  return std::nullopt;
}

/// Fills in the functions and their plans.
static MaybeFailure findFunctions(File &file) {
  const Index &index = *file.index;
  if (!index.functions() || index.functions()->size() == 0) {
    std::vector<uint32_t> state(index.state()->size());
    std::iota(state.begin(), state.end(), 0);
    file.functions.push_back({index.name() ? index.name()->c_str() : "main",
                              index.inputs(), index.outputs(), state});
    file.numEntries = 1;
  } else {
    for (const Function *function : *index.functions()) {
      if (function->is_entry() && file.numEntries++ != file.functions.size())
        return Failure::because("its entries do not come first");
      file.functions.push_back(
          {function->name()->c_str(),
           function->inputs(),
           function->outputs(),
           {function->state()->begin(), function->state()->end()}});
      for (uint32_t number : *function->state())
        if (number >= index.state()->size())
          return Failure::because("there is no state ", number);
    }
  }
  if (file.numEntries == 0)
    return Failure::because("it has no entry");
  for (const Plan *plan : *index.plans()) {
    if (plan->function() >= file.functions.size())
      return Failure::because("there is no function ", plan->function());
    file.functions[plan->function()].plans.push_back(plan);
  }
  return std::nullopt;
}

static MaybeFailure checkIndex(File &file) {
  if (auto failure = findFunctions(file))
    return failure;
  const auto &plans = *file.index->plans();
  if (plans.size() == 0)
    return Failure::because("it has no plan");
  for (uint32_t i = 0; i < plans.size(); ++i)
    if (auto failure = checkPlan(*plans[i], file))
      return Failure::because("plan ", i, ": ", failure->message);
  std::vector<int> depths(file.functions.size());
  for (uint32_t i = 0; i < file.functions.size(); ++i)
    if (file.functions[i].plans.empty())
      if (auto failure = checkSteps(file, i, depths))
        return Failure::because("function ", i, ": ", failure->message);
  for (const Binary *binary : *file.index->binaries())
    for (uint32_t program : *binary->programs())
      if (program >= file.index->programs()->size())
        return Failure::because("a binary holds the unknown program ", program);
  return std::nullopt;
}

static Result<Header> readHeader(std::span<const uint8_t> bytes) {
  Header header;
  if (bytes.size() < sizeof(header.magic) ||
      std::memcmp(bytes.data(), &header.magic, sizeof(header.magic)) != 0)
    return Failure::because("not an OpenCL package (.clpkg)");
  if (bytes.size() < sizeof(header))
    return Failure::because("the package is truncated within its header");
  std::memcpy(&header, bytes.data(), sizeof(header));
  if (header.version < Header::kOldestVersion ||
      header.version > Header::kVersion)
    return Failure::because("the package has version ", header.version,
                            ", but only versions ", Header::kOldestVersion,
                            " and ", Header::kVersion,
                            " can be read; compile the model again");
  if (bytes.size() != header.fileBytes)
    return Failure::because(
        "the package is ",
        bytes.size() < header.fileBytes ? "truncated" : "too long", ": it has ",
        bytes.size(), " bytes instead of ", header.fileBytes);
  if (computeChecksum(bytes) != header.checksum)
    return Failure::because("the package is damaged: its checksum is wrong");
  return header;
}

Result<File> File::open(std::span<const uint8_t> bytes) {
  Result<Header> header = readHeader(bytes);
  if (!header)
    return header.getFailure();
  if (header->indexBytes >= FLATBUFFERS_MAX_BUFFER_SIZE ||
      header->getConstantsOffset() > bytes.size())
    return Failure::because("the package is invalid: its index is too large");
  const uint8_t *index = bytes.data() + sizeof(Header);
  flatbuffers::Verifier verifier(index, header->indexBytes);
  if (!VerifyIndexBuffer(verifier) || !isAligned(*GetIndex(index)))
    return Failure::because("the package is invalid: its index is malformed");

  File file = {GetIndex(index), bytes.subspan(header->getConstantsOffset())};
  if (auto failure = checkIndex(file))
    return Failure::because("the package is invalid: ", failure->message);
  return file;
}
