//===- PassVerifier.cpp - Compares results across passes ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Interpreter/PassVerifier.h"

#include "carina/Dialect/CLGPU/IR/CLGPU.h"
#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Support/Error.h"
#include "carina/Support/TensorIO.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"

using namespace carina;
using namespace mlir;

/// The strongest and the weakest noise come first. The others serve if a
/// function's result is not defined for those.
static constexpr uint64_t kSeeds[] = {0, 3, 1, 2};
static constexpr size_t kRuns = 2;

/// As shares of an output's largest magnitude: what `docs/opencl.md` promises
/// for each precision.
static constexpr double kTolerance = 1e-4, kHalfTolerance = 1e-2;

static SmallVector<func::FuncOp> getFunctions(Operation *op) {
  SmallVector<func::FuncOp> functions;
  op->walk<WalkOrder::PreOrder>([&](func::FuncOp function) {
    if (!function.isExternal())
      functions.push_back(function);
    return WalkResult::skip();
  });
  return functions;
}

/// Commands and kernels are run by the simulator and by OpenCL.
static bool isAtLastLevel(func::FuncOp function) {
  return function->hasAttr(clgpu::kKernelAttrName) ||
         llvm::any_of(function.getOps(), [](Operation &op) {
           return isa<npu::ProgramOp, clgpu::LaunchOp>(op);
         });
}

static bool holdsHalves(func::FuncOp function) {
  return llvm::any_of(function.getOps(), [](Operation &op) {
    return llvm::any_of(op.getResultTypes(), [](Type type) {
      return getElementTypeOrSelf(type).isF16();
    });
  });
}

static int64_t countCpuOperators(func::FuncOp function) {
  return llvm::count_if(function.getOps(),
                        llvm::IsaPred<tosa::CustomOp, npu::HostOp>);
}

/// With enough digits to tell small floats apart.
static std::string format(const Tensor &tensor, int64_t index) {
  return isFloat(tensor.type)
             ? llvm::formatv("{0:e6}", readElements(tensor)[index]).str()
             : formatElement(tensor, index);
}

/// Says how two runs differ, if they do.
static std::optional<std::string> findDifference(ArrayRef<Observation> before,
                                                 ArrayRef<Observation> after,
                                                 double tolerance) {
  if (before.size() != after.size())
    return llvm::formatv("there were {0} outputs and operands of CPU "
                         "operators, but are {1}",
                         before.size(), after.size());
  for (auto [old, now] : llvm::zip_equal(before, after)) {
    if (old.value.type != now.value.type || old.value.shape != now.value.shape)
      return llvm::formatv("{0} was {1}, but is {2}", old.name,
                           formatType(old.value.type, old.value.shape),
                           formatType(now.value.type, now.value.shape));
    if (old.value.bytes == now.value.bytes)
      continue;
    std::vector<int64_t> indices =
        findDifferences(now.value, old.value, tolerance);
    if (!indices.empty())
      return llvm::formatv(
          "{0} at index {1} was {2}, but is {3} ({4} of {5} elements differ)",
          old.name, indices[0], format(old.value, indices[0]),
          format(now.value, indices[0]), indices.size(),
          llvm::product_of(old.value.shape));
  }
  return std::nullopt;
}

void PassVerifier::runBefore(Operation *op) {
  SmallVector<func::FuncOp> functions = getFunctions(op);
  // A new function may get the address of one that an earlier pass has erased.
  if (!op->getParentOp() && !isa<func::FuncOp>(op)) {
    decltype(records) alive;
    for (func::FuncOp function : functions)
      alive[function] = std::move(records[function]);
    records = std::move(alive);
  }
  for (func::FuncOp function : functions) {
    Record &record = records[function];
    OperationFingerPrint fingerPrint(function);
    // An obstacle may have lain outside the function, such as a missing target.
    if (record.fingerPrint == fingerPrint && !record.runs.empty())
      continue;
    record = {fingerPrint};
    if (isAtLastLevel(function)) {
      record.obstacle = "it holds commands or kernels";
      continue;
    }
    record.holdsHalves = holdsHalves(function);
    record.cpuOperators = countCpuOperators(function);
    for (uint64_t seed : kSeeds) {
      auto seen = executor.run(function, seed);
      bool isHopeless = seen.errorIsA<UnsupportedError>();
      if (seen)
        record.runs.emplace_back(seed, std::move(*seen));
      else
        record.obstacle = toString(seen.takeError());
      if (isHopeless || record.runs.size() == kRuns)
        break;
    }
  }
  if (!isa<func::FuncOp>(op))
    originals[op] = functions.size() == 1
                        ? records[functions.front()]
                        : Record{.obstacle = "it is a new function"};
}

/// Leaves `after` without a fingerprint unless it could run.
LogicalResult PassVerifier::compare(StringRef pass, func::FuncOp function,
                                    const Record &before, Record &after) {
  auto skip = [&](StringRef reason) {
    emitRemark(function.getLoc()) << "'" << pass << "' was not checked on @"
                                  << function.getName() << ": " << reason;
    after = {.obstacle = reason.str()};
    return success();
  };
  auto fail = [&](uint64_t seed, StringRef how) -> LogicalResult {
    return emitError(function.getLoc())
           << "'" << pass << "' changed what @" << function.getName()
           << " computes for seed " << seed << ": " << how;
  };
  if (before.runs.empty())
    return skip(before.obstacle);

  if (countCpuOperators(function) > before.cpuOperators)
    return skip("it leaves more to the CPU, whose operators are not run");
  after.holdsHalves = holdsHalves(function);
  after.cpuOperators = countCpuOperators(function);
  double tolerance =
      before.holdsHalves || after.holdsHalves ? kHalfTolerance : kTolerance;
  for (const auto &[seed, expected] : before.runs) {
    auto seen = executor.run(function, seed);
    if (seen.errorIsA<UnsupportedError>())
      return skip(toString(seen.takeError()));
    if (!seen)
      return fail(seed, toString(seen.takeError()));
    if (auto difference = findDifference(expected, *seen, tolerance))
      return fail(seed, *difference);
    after.runs.emplace_back(seed, std::move(*seen));
  }
  after.fingerPrint.emplace(function);
  return success();
}

LogicalResult PassVerifier::runAfter(StringRef pass, Operation *op) {
  for (func::FuncOp function : getFunctions(op)) {
    auto known = records.find(function);
    if (known != records.end() &&
        known->second.fingerPrint == OperationFingerPrint(function))
      continue;
    if (isAtLastLevel(function)) {
      if (!std::exchange(hasReportedLastLevel, true))
        emitRemark(function.getLoc())
            << "the interpreter stops at '" << pass
            << "'; 'carina verify' checks commands and kernels";
      continue;
    }
    // With one function before, any record but its own is of an erased one.
    const Record *before = &originals[op];
    if (known != records.end() && !before->fingerPrint)
      before = &known->second;
    Record after;
    if (failed(compare(pass, function, *before, after)))
      return failure();
    records[function] = std::move(after);
  }
  return success();
}

namespace {
class Instrumentation : public PassInstrumentation {
public:
  explicit Instrumentation(PassVerifier &verifier) : verifier(verifier) {}

  void runBeforePass(Pass *pass, Operation *op) override {
    if (!onlyNests(pass))
      verifier.runBefore(op);
  }
  void runAfterPass(Pass *pass, Operation *op) override {
    StringRef name =
        pass->getArgument().empty() ? pass->getName() : pass->getArgument();
    if (!onlyNests(pass) && failed(verifier.runAfter(name, op)))
      signalPassFailure(pass);
  }

private:
  /// MLIR keeps the class of the pass that runs nested ones to itself.
  static bool onlyNests(Pass *pass) {
    return pass->getName().ends_with("OpToOpPassAdaptor");
  }

  PassVerifier &verifier;
};
} // namespace

void PassVerifier::attachTo(PassManager &passes) {
  passes.addInstrumentation(std::make_unique<Instrumentation>(*this));
}
