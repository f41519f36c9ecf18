//===- KernelPrinter.cpp - A kernel as OpenCL C ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "DotProducts.h"
#include "Expressions.h"

#include "carina/Dialect/CLGPU/IR/CLGPU.h"
#include "carina/Target/OpenCL.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Support/IndentedOstream.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

namespace {
class KernelPrinter {
public:
  explicit KernelPrinter(raw_ostream &stream) : os(stream) {}

  LogicalResult print(func::FuncOp kernel);

private:
  /// Prints the start of a declaration, and names `value` after it.
  void declare(Value value);
  void assign(ValueRange variables, ValueRange values);

  /// Prints a block up to its terminator, whose operands go to `results`.
  LogicalResult print(Block &block, ValueRange results = {});
  LogicalResult printIndented(Block &block, ValueRange results);
  LogicalResult printExpression(Operation *op);
  LogicalResult print(scf::ForOp loop);
  LogicalResult print(scf::IfOp branch);
  LogicalResult print(scf::IndexSwitchOp choice);
  LogicalResult print(scf::WhileOp loop);

  void declareResults(Operation *op);
  void declareCarried(ValueRange carried, ValueRange initial);

  raw_indented_ostream os;
  /// What stands for each value as an operand.
  DenseMap<Value, std::string> texts;
  unsigned nextName = 0;
};
} // namespace

void KernelPrinter::declare(Value value) {
  std::string type = *getTypeName(value.getType());
  bool isPointer = isa<PointerType>(value.getType());
  texts[value] = (isPointer ? "p" : "v") + std::to_string(nextName++);
  os << type << (isPointer ? "" : " ") << texts[value];
}

void KernelPrinter::assign(ValueRange variables, ValueRange values) {
  // A variable that another takes its new value from must be saved first.
  SmallVector<std::string> sources;
  for (auto [variable, value] : llvm::zip(variables, values)) {
    sources.push_back(texts.at(value));
    if (value == variable || !llvm::is_contained(variables, value))
      continue;
    sources.back() = "v" + std::to_string(nextName++);
    os << *getTypeName(value.getType()) << " " << sources.back() << " = "
       << texts.at(value) << ";\n";
  }
  for (auto [variable, source] : llvm::zip(variables, sources))
    os << texts.at(variable) << " = " << source << ";\n";
}

void KernelPrinter::declareResults(Operation *op) {
  for (Value result : op->getResults()) {
    declare(result);
    os << ";\n";
  }
}

void KernelPrinter::declareCarried(ValueRange carried, ValueRange initial) {
  for (auto [variable, value] : llvm::zip_equal(carried, initial)) {
    declare(variable);
    os << " = " << texts.at(value) << ";\n";
  }
}

/// Puts an expression in parentheses unless it binds as tightly as a name.
static std::string asOperand(StringRef expression) {
  int depth = 0;
  bool isTight = !expression.starts_with("(") && !expression.starts_with("-");
  for (char letter : expression) {
    depth +=
        (letter == '(' || letter == '[') - (letter == ')' || letter == ']');
    isTight &= letter != ' ' || depth > 0;
  }
  return isTight ? expression.str() : ("(" + expression + ")").str();
}

/// Whether to write an operation where it is used, and not as a statement.
static bool shouldInline(Operation *op, StringRef expression) {
  constexpr size_t kMaxLength = 40;
  if (isa<arith::ConstantOp>(op))
    return true;
  if (!isPure(op) || !op->hasOneUse() || expression.size() > kMaxLength)
    return false;
  // Variables change at the end of a block, and only there.
  Operation *user = *op->user_begin();
  if (user->getBlock() != op->getBlock() ||
      user->hasTrait<OpTrait::IsTerminator>() || isa<scf::ForOp>(user))
    return false;
  // A sum that waited for a later load would keep its terms in registers.
  return !isa<arith::AddFOp, arith::AddIOp, DotOp>(op) ||
         llvm::none_of(llvm::make_range(op->getIterator(), user->getIterator()),
                       llvm::IsaPred<LoadOp, TexelOp>);
}

LogicalResult KernelPrinter::printExpression(Operation *op) {
  auto operands = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return texts.at(operand); });
  std::optional<std::string> expression = getExpression(op, operands);
  if (!expression)
    return op->emitOpError(
        "has no form in OpenCL C (see clgpu-expand-kernels)");
  if (op->getNumResults() == 0) {
    os << *expression << ";\n";
  } else if (shouldInline(op, *expression)) {
    texts[op->getResult(0)] = asOperand(*expression);
  } else {
    declare(op->getResult(0));
    os << " = " << *expression << ";\n";
  }
  return success();
}

LogicalResult KernelPrinter::printIndented(Block &block, ValueRange results) {
  auto scope = os.scope("{\n", "}");
  return print(block, results);
}

LogicalResult KernelPrinter::print(scf::ForOp loop) {
  ValueRange carried = loop.getRegionIterArgs();
  declareCarried(carried, loop.getInitArgs());
  for (auto [result, variable] : llvm::zip_equal(loop.getResults(), carried))
    texts[result] = texts.lookup(variable);
  os << "for (";
  declare(loop.getInductionVar());
  std::string counter = texts.at(loop.getInductionVar());
  os << " = " << texts.at(loop.getLowerBound()) << "; " << counter << " < "
     << texts.at(loop.getUpperBound()) << "; " << counter
     << " += " << texts.at(loop.getStep()) << ") ";
  return printIndented(*loop.getBody(), carried);
}

LogicalResult KernelPrinter::print(scf::IfOp branch) {
  declareResults(branch);
  StringRef condition = texts.at(branch.getCondition());
  os << (condition.starts_with("(") ? "if " + condition
                                    : "if (" + condition + ")")
            .str()
     << " ";
  if (failed(printIndented(*branch.thenBlock(), branch.getResults())))
    return failure();
  if (!branch.elseBlock())
    return success();
  os << " else ";
  return printIndented(*branch.elseBlock(), branch.getResults());
}

LogicalResult KernelPrinter::print(scf::IndexSwitchOp choice) {
  declareResults(choice);
  os << "switch (" << texts.at(choice.getArg()) << ") {\n";
  for (auto [value, region] :
       llvm::zip(choice.getCases(), choice.getCaseRegions())) {
    os << "case " << value << ": ";
    if (failed(printIndented(region.front(), choice.getResults())))
      return failure();
    os << " break;\n";
  }
  os << "default: ";
  LogicalResult result =
      printIndented(choice.getDefaultBlock(), choice.getResults());
  os << "\n}";
  return result;
}

LogicalResult KernelPrinter::print(scf::WhileOp loop) {
  declareCarried(loop.getBeforeArguments(), loop.getInits());
  declareResults(loop);
  auto scope = os.scope("for (;;) {\n", "}");
  if (failed(print(*loop.getBeforeBody())))
    return failure();
  assign(loop.getResults(), loop.getConditionOp().getArgs());
  os << "if (!" << texts.at(loop.getConditionOp().getCondition())
     << ") break;\n";
  for (auto [argument, result] :
       llvm::zip(loop.getAfterArguments(), loop.getResults()))
    texts[argument] = texts.lookup(result);
  return print(*loop.getAfterBody(), loop.getBeforeArguments());
}

LogicalResult KernelPrinter::print(Block &block, ValueRange results) {
  for (Operation &op : block.without_terminator()) {
    LogicalResult result =
        TypeSwitch<Operation *, LogicalResult>(&op)
            .Case<scf::ForOp, scf::IfOp, scf::IndexSwitchOp, scf::WhileOp>(
                [&](auto statement) {
                  llvm::scope_exit endLine([&] { os << "\n"; });
                  return print(statement);
                })
            .Case([&](PrivateOp array) {
              texts[array] = "p" + std::to_string(nextName++);
              os << *getTypeName(array.getType().getElementType()) << " "
                 << texts[array] << "[" << array.getSize() << "];\n";
              return success();
            })
            .Case([&](LocalOp array) {
              // No device declares halves without an extension.
              int64_t bytes = array.getSize() *
                              getStorageBytes(array.getType().getElementType());
              std::string name = "shared" + std::to_string(nextName);
              os << "local int4 " << name << "["
                 << llvm::divideCeilSigned(bytes, kAccessBytes) << "];\n";
              declare(array);
              os << " = (" << *getTypeName(array.getType()) << ")" << name
                 << ";\n";
              return success();
            })
            .Default([&](Operation *other) { return printExpression(other); });
    if (failed(result))
      return failure();
  }
  assign(results, block.back().getOperands());
  return success();
}

LogicalResult KernelPrinter::print(func::FuncOp kernel) {
  bool needsHalf = false;
  std::set<bool> dots;
  WalkResult types = kernel.walk([&](Operation *op) {
    if (auto dot = dyn_cast<DotOp>(op))
      dots.insert(dot.getIsUnsigned());
    for (Type type : op->getResultTypes()) {
      if (!getTypeName(type))
        return WalkResult(op->emitOpError()
                          << "gives " << type << ", which OpenCL C lacks");
      needsHalf |= getElementTypeOrSelf(type).isF16();
    }
    return WalkResult::advance();
  });
  if (types.wasInterrupted())
    return failure();
  if (!kernel.getBody().hasOneBlock() || kernel.getNumResults() ||
      !llvm::all_of(kernel.getArgumentTypes(), llvm::IsaPred<PointerType>))
    return kernel.emitError(
        "a kernel has one block, takes pointers and returns "
        "nothing");

  if (needsHalf)
    os << "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";
  if (contains<SubGroupSumOp>(kernel))
    os << "#pragma OPENCL EXTENSION cl_khr_subgroups : enable\n";
  for (bool isUnsigned : dots)
    os << defineDotMacro(isUnsigned);
  if (auto group = kernel->getAttrOfType<DenseI64ArrayAttr>(kGroupAttrName)) {
    llvm::interleaveComma(group.asArrayRef(),
                          os << "__attribute__((reqd_work_group_size(");
    os << ")))\n";
  }
  // OpenCL 1.2 passes no pointer into a buffer, so each comes with an offset.
  auto getMemory = [](Value pointer) {
    return cast<PointerType>(pointer.getType()).getMemory();
  };
  os << "kernel void " << kernel.getName() << "(";
  llvm::interleave(
      kernel.getArguments(), os,
      [&](BlockArgument argument) {
        texts[argument] = "p" + std::to_string(nextName++);
        os << "\n    " << *getTypeName(argument.getType())
           << (getMemory(argument) == Memory::Image ? "" : "restrict ")
           << texts[argument];
        if (getMemory(argument) != Memory::Local)
          os << ", int start" << argument.getArgNumber();
      },
      ",");
  auto scope = os.scope(") {\n", "}\n");
  std::set<std::string> declarations;
  kernel.walk([&](Operation *op) { addDeclarations(op, declarations); });
  for (const std::string &declaration : declarations)
    os << declaration << "\n";
  for (BlockArgument argument : kernel.getArguments())
    if (countsBytes(argument))
      texts[argument] = "(" + getMoved(argument, "", "0") + ")";
    else if (!llvm::is_contained({Memory::Local, Memory::Image},
                                 getMemory(argument)))
      os << texts[argument] << " += start" << argument.getArgNumber() << ";\n";
  return print(kernel.front());
}

LogicalResult carina::printOpenCLKernel(func::FuncOp kernel, raw_ostream &os) {
  return KernelPrinter(os).print(kernel);
}
