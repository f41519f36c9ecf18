//===- Executor.cpp - Runs IR between passes ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Interpreter/Executor.h"

#include "CLGPU/Layers.h"
#include "NPU/Buffers.h"
#include "NPU/Tensors.h"
#include "carina/Dialect/CLGPU/IR/CLGPU.h"
#include "carina/Dialect/Model/ModelInterface.h"
#include "carina/Dialect/Utils/Locations.h"
#include "carina/Interpreter/Interpreter.h"
#include "carina/Support/TensorIO.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "llvm/Support/Threading.h"

using namespace carina;
using namespace carina::interpreter;
using namespace mlir;
using llvm::Error;
using llvm::Expected;

/// 2 GiB of the interpreter's 64-bit elements.
static constexpr uint64_t kMaxElements = 1 << 28;

namespace {
/// An operand or result of a CPU operator, as it was first met. Conversion may
/// give it another type, but not another size.
struct HostTensor {
  uint64_t number;
  TensorInfo info;
};
/// An operator's attributes, how many before it have the same, the position
/// among its operands and results, and the size.
using HostTensors =
    DenseMap<std::tuple<Attribute, int64_t, int64_t, int64_t>, HostTensor>;

/// Takes the diagnostics of this thread, and keeps the last.
class Silencer : ScopedDiagnosticHandler {
public:
  explicit Silencer(MLIRContext *context) : ScopedDiagnosticHandler(context) {
    setHandler([this, thread = llvm::get_threadid()](Diagnostic &diagnostic) {
      if (llvm::get_threadid() != thread)
        return failure();
      message = diagnostic.str();
      return success();
    });
  }

  std::string message;
};

class Run {
public:
  Run(func::FuncOp function, uint64_t seed, StreamDecoder &decoder,
      HostTensors &hostTensors)
      : function(function), seed(seed), decoder(decoder),
        hostTensors(hostTensors), silencer(function.getContext()) {}

  Expected<std::vector<Observation>> run();

private:
  Expected<TensorInfo> describe(Value tensor);
  Error define(Value tensor, std::vector<uint8_t> bytes);
  Expected<Tensor> observe(Value tensor, const TensorInfo &info);
  Error runHost(Operation *op, Attribute payload);
  Expected<Array> evaluate(Operation *op);
  Error runCascade(npu::CascadeOp cascade);
  void passBand(Operation *op);
  Error step(Operation *op);

  func::FuncOp function;
  uint64_t seed;
  StreamDecoder &decoder;
  HostTensors &hostTensors;
  Silencer silencer;

  Values values;
  Memory memory;
  struct Stream {
    std::vector<uint8_t> bytes;
    size_t done = 0;
  };
  /// By their rings.
  DenseMap<Value, Stream> streams;
  /// The tensors that lie in buffers. The CPU finds there whatever the buffer
  /// holds by the time that it looks.
  DenseMap<Value, Value> homes;
  DenseMap<Attribute, int64_t> hostCounts;
  std::map<uint64_t, Observation> hostOperands;
};
} // namespace

/// A tensor of unknown size, which only CPU operators have, counts as empty.
Expected<TensorInfo> Run::describe(Value tensor) {
  auto type = dyn_cast<ShapedType>(tensor.getType());
  if (type && !type.hasStaticShape())
    type = type.clone(ArrayRef<int64_t>(int64_t(0)));
  FailureOr<TensorInfo> info =
      getTensorInfo(tensor.getLoc(), type, nullptr, "a tensor");
  if (failed(info))
    return makeUnsupported("{0}", silencer.message);
  return std::move(*info);
}

Error Run::define(Value tensor, std::vector<uint8_t> bytes) {
  Expected<TensorInfo> info = describe(tensor);
  if (!info)
    return info.takeError();
  if (getByteSize(*info) != std::ssize(bytes))
    return makeError("an input is stored in a type of another size");
  for (Operation *user : tensor.getUsers()) {
    if (auto input = dyn_cast<npu::InputOp>(user);
        input && input.getType().getRollingRows()) {
      streams[input].bytes = bytes;
    } else if (input) {
      homes[tensor] = input;
      llvm::copy(bytes, memory.getBytes(input).begin());
    }
  }
  values[tensor] =
      Array::fromTensor({info->type, info->shape, std::move(bytes)});
  return Error::success();
}

Expected<Tensor> Run::observe(Value tensor, const TensorInfo &info) {
  Expected<TensorInfo> stored = describe(tensor);
  if (!stored)
    return stored.takeError();
  if (getByteSize(*stored) != getByteSize(info))
    return makeError("an output is stored in a type of another size");
  Value home = homes.lookup(tensor);
  if (auto stream = streams.find(home); stream != streams.end())
    return Tensor{info.type, info.shape, stream->second.bytes};
  return Tensor{info.type, info.shape,
                home ? memory.getBytes(home).take_front(getByteSize(info)).vec()
                     : values.at(tensor).toTensor(stored->type).bytes};
}

Error Run::runHost(Operation *op, Attribute payload) {
  int64_t earlier = hostCounts[payload]++;
  SmallVector<Value> tensors(op->getOperands());
  llvm::append_range(tensors, op->getResults());
  for (auto [position, tensor] : llvm::enumerate(tensors)) {
    Expected<TensorInfo> info = describe(tensor);
    if (!info)
      return info.takeError();
    info->name = llvm::formatv("operand {0} of the CPU's {1}", position,
                               describeOrigin(op->getLoc()));
    const HostTensor &known =
        hostTensors
            .try_emplace({payload, earlier, position, getByteSize(*info)},
                         HostTensor{hostTensors.size(), *info})
            .first->second;
    if (position >= op->getNumOperands()) {
      // The seed's remainder says how strong the noise is.
      uint64_t own = seed + 4 * (known.number + 1);
      if (Error error =
              define(tensor, makeInputs({&known.info, 1}, own)[0].bytes))
        return error;
      continue;
    }
    Observation &operand = hostOperands[known.number];
    operand.name = known.info.name;
    if (Error error = observe(tensor, known.info).moveInto(operand.value))
      return error;
  }
  memory.spoilTables();
  return Error::success();
}

Expected<Array> Run::evaluate(Operation *op) {
  if (isa_and_present<npu::NPUDialect>(op->getDialect()))
    return evaluateNPU(op, values, decoder);
  if (isa_and_present<clgpu::CLGPUDialect>(op->getDialect()))
    return evaluateCLGPU(op, values);
  if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
    auto elements = dyn_cast<ElementsAttr>(constant.getValue());
    if (!elements || !clgpu::isStorable(elements.getType()))
      return refuse(op);
    Array result = makeArray(elements.getType());
    if (failed(result.read(elements)))
      return makeUnsupported("a constant has no data");
    return result;
  }
  if (!isa_and_present<tosa::TosaDialect>(op->getDialect()))
    return refuse(op);

  FailureOr<Array> result = interpreter::evaluate(
      op, llvm::map_to_vector(op->getOperands(), [&](Value operand) {
        return &std::as_const(values).at(operand);
      }));
  if (succeeded(result))
    return std::move(*result);
  // Those messages that are not about the IR or its values name the culprit.
  if (StringRef(silencer.message).contains("the interpreter"))
    return makeUnsupported("{0}", silencer.message);
  return makeError("{0}", silencer.message);
}

Error Run::runCascade(npu::CascadeOp cascade) {
  Block *body = cascade.getBody();
  for (Operation &op : body->without_terminator())
    if (Error error = step(&op))
      return error;
  for (auto [result, inner] :
       llvm::zip_equal(cascade->getResults(), body->back().getOperands())) {
    Array array = values.at(inner);
    values[result] = std::move(array);
  }
  for (Operation &op : body->without_terminator())
    values.erase(op.getResult(0));
  return Error::success();
}

void Run::passBand(Operation *op) {
  Value ring = op->getOperand(0);
  auto &[bytes, done] = streams[ring];
  MutableArrayRef<uint8_t> stored = memory.getBytes(ring);
  if (auto receive = dyn_cast<npu::ReceiveOp>(op))
    for (; std::cmp_less(done, receive.getEnd()); ++done)
      stored[done % stored.size()] = bytes[done];
  else
    while (std::ssize(bytes) < cast<npu::SendOp>(op).getEnd())
      bytes.push_back(stored[bytes.size() % stored.size()]);
}

Error Run::step(Operation *op) {
  using namespace npu;
  if (auto host = dyn_cast<HostOp>(op))
    return runHost(op, host.getPayload());
  if (isa<tosa::CustomOp>(op))
    return runHost(op, op->getDiscardableAttrDictionary());
  if (isa<ComputeOp, DmaOp>(op))
    return runOnBuffers(op, memory, decoder);
  if (isa<ReceiveOp, SendOp>(op)) {
    passBand(op);
    return Error::success();
  }
  if (auto output = dyn_cast<OutputOp>(op)) {
    homes[output] = output.getBuffer();
    return Error::success();
  }
  if (auto input = dyn_cast<InputOp>(op);
      input && !isa<BlockArgument>(input.getTensor()) &&
      !input.getTensor().getDefiningOp<HostOp>())
    return makeUnsupported("'npu.input' reads a tensor that is no input");
  if (isa<PlacedOpInterface, ChainBufferOp, ViewOp, ReinterpretOp, DmaWaitOp,
          KernelWaitOp>(op))
    return Error::success();

  if (op->walk([&](Operation *user) {
          return WalkResult(
              success(llvm::none_of(user->getOperands(), [](Value operand) {
                return operand.getDefiningOp<OutputOp>();
              })));
        }).wasInterrupted())
    return makeUnsupported("it mixes tensors and buffers");
  if (auto cascade = dyn_cast<CascadeOp>(op))
    return runCascade(cascade);
  Expected<Array> result = evaluate(op);
  if (!result)
    return result.takeError();
  values[op->getResult(0)] = std::move(*result);
  return Error::success();
}

static bool isTooLarge(Type type) {
  uint64_t count = 1;
  if (auto tensor = dyn_cast<ShapedType>(type);
      tensor && tensor.hasStaticShape())
    for (uint64_t size : tensor.getShape())
      count = llvm::SaturatingMultiply(count, size);
  return count > kMaxElements;
}

/// Adds to a fault, but not to an `UnsupportedError`, where it arose.
static Error locate(Error error, Operation *op) {
  if (error.isA<UnsupportedError>())
    return error;
  return makeError("{0}: {1}", describeOrigin(op->getLoc()),
                   toString(std::move(error)));
}

Expected<std::vector<Observation>> Run::run() {
  if (!function.getBody().hasOneBlock() ||
      !isa<func::ReturnOp>(function.front().back()))
    return makeUnsupported("the function is not one block that returns");
  Block &body = function.front();
  DenseMap<Value, Operation *> lastUsers;
  bool isLarge = llvm::any_of(body.getArgumentTypes(), isTooLarge);
  for (Operation &op : body)
    op.walk([&](Operation *inner) {
      isLarge |= llvm::any_of(inner->getResultTypes(), isTooLarge);
      for (Value operand : inner->getOperands())
        lastUsers[operand] = &op;
    });
  if (isLarge)
    return makeUnsupported("a tensor is too large for the interpreter");

  FailureOr<ModelInterface> interface = getModelInterface(function);
  if (failed(interface))
    return makeUnsupported("{0}", silencer.message);
  llvm::append_range(interface->inputs, interface->state);
  llvm::append_range(interface->outputs, interface->state);
  if (Error error = memory.allocate(function))
    return error;
  std::vector<Tensor> inputs = makeInputs(interface->inputs, seed);
  // Seeded state stands for that of a later inference. Conversion's flag for
  // this is no result that the function had before.
  if (!inputs.empty() &&
      function.getArgAttr(inputs.size() - 1, npu::kStartedAttrName) &&
      !interface->state.empty()) {
    inputs.back() = makeInitialState(interface->state.back());
    inputs.back().bytes.front() ^= UINT8_MAX;
    interface->outputs.pop_back();
  }
  for (auto [argument, input] : llvm::zip_equal(body.getArguments(), inputs))
    if (Error error = define(argument, std::move(input.bytes)))
      return error;

  for (Operation &op : body.without_terminator()) {
    if (Error error = step(&op))
      return locate(std::move(error), &op);
    op.walk([&](Operation *inner) {
      for (Value operand : inner->getOperands())
        if (lastUsers[operand] == &op)
          values.erase(operand);
    });
  }

  std::vector<Observation> seen;
  for (Observation &operand : llvm::make_second_range(hostOperands))
    seen.push_back(std::move(operand));
  for (auto [index, info] : llvm::enumerate(interface->outputs)) {
    Observation &output = seen.emplace_back();
    output.name = llvm::formatv("output {0}", index);
    if (Error error =
            observe(body.back().getOperand(index), info).moveInto(output.value))
      return error;
  }
  return seen;
}

struct Executor::Impl {
  StreamDecoder decoder;
  HostTensors hostTensors;
};

Executor::Executor() : impl(std::make_unique<Impl>()) {}
Executor::~Executor() = default;

Expected<std::vector<Observation>> Executor::run(func::FuncOp function,
                                                 uint64_t seed) {
  return Run(function, seed, impl->decoder, impl->hostTensors).run();
}
