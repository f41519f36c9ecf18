//===- Expressions.cpp - Operations as C expressions ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Expressions.h"

#include "DotProducts.h"
#include "carina/Support/Locale.h"

#include "carina/Dialect/CLGPU/IR/CLGPU.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;
using llvm::formatv;
using Expression = std::optional<std::string>;

/// What follows a type's or a function's name: the lanes of a vector.
static std::string getSuffix(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? std::to_string(vector.getNumElements()) : "";
}

static std::string getQualifiers(PointerType pointer) {
  if (pointer.getMemory() == Memory::Private)
    return "";
  if (pointer.getMemory() == Memory::Local)
    return "local ";
  return pointer.getMemory() == Memory::Input ? "global const " : "global ";
}

Expression clgpu::getTypeName(Type type) {
  if (auto image = dyn_cast<PointerType>(type);
      image && image.getMemory() == Memory::Image)
    return "read_only image1d_buffer_t ";
  if (auto pointer = dyn_cast<PointerType>(type))
    return getQualifiers(pointer) + *getTypeName(pointer.getElementType()) +
           " *";
  if (auto vector = dyn_cast<VectorType>(type)) {
    Expression element = getTypeName(vector.getElementType());
    if (!element || vector.getRank() != 1 || vector.isScalable() ||
        !llvm::is_contained({2, 4, 8, 16}, vector.getNumElements()))
      return std::nullopt;
    return *element + getSuffix(type);
  }
  if (type.isIndex() || type.isInteger(1) || type.isInteger(32))
    return "int";
  if (type.isInteger(8))
    return "char";
  if (type.isInteger(16))
    return "short";
  if (type.isInteger(64))
    return "long";
  if (type.isF16())
    return "half";
  return type.isF32() ? Expression("float") : std::nullopt;
}

static std::string getLiteral(Attribute attr, bool isInVector) {
  if (auto integer = dyn_cast<IntegerAttr>(attr)) {
    int64_t value = integer.getValue().getSExtValue();
    if (integer.getType().isInteger(1) && !isInVector)
      value = -value;
    if (integer.getType().isInteger(64))
      return value == INT64_MIN ? "LONG_MIN" : std::to_string(value) + "L";
    return value == INT32_MIN ? "INT_MIN" : std::to_string(value);
  }
  double value = cast<FloatAttr>(attr).getValueAsDouble();
  if (std::isnan(value))
    return "NAN";
  if (std::isinf(value))
    return value < 0 ? "-INFINITY" : "INFINITY";
  ScopedCLocale locale;
  std::string digits;
  llvm::raw_string_ostream(digits) << llvm::format("%.9g", value);
  return digits +
         (digits.find_first_of(".e") == std::string::npos ? ".0f" : "f");
}

static Expression getConstant(arith::ConstantOp constant, StringRef type) {
  if (isa<IntegerAttr, FloatAttr>(constant.getValue()))
    return getLiteral(constant.getValue(), /*isInVector=*/false);
  auto dense = dyn_cast<DenseElementsAttr>(constant.getValue());
  if (!dense)
    return std::nullopt;
  SmallVector<std::string> lanes;
  for (Attribute lane : dense.getValues<Attribute>())
    if (lanes.empty() || !dense.isSplat())
      lanes.push_back(getLiteral(lane, /*isInVector=*/true));
  return formatv("({0})({1})", type, llvm::join(lanes, ", "));
}

/// In these {0} is the result's type, and the operands follow.
static StringRef getFormat(StringRef name) {
  return llvm::StringSwitch<StringRef>(name)
      .Cases({"arith.addf", "arith.addi"}, "{1} + {2}")
      .Case("arith.andi", "{1} & {2}")
      .Case("arith.bitcast", "as_{0}({1})")
      .Cases({"arith.divf", "arith.divsi"}, "{1} / {2}")
      .Cases({"arith.extf", "arith.extsi", "arith.sitofp", "arith.truncf",
              "arith.trunci"},
             "convert_{0}({1})")
      .Case("arith.fptosi", "convert_{0}_sat({1})")
      .Case("arith.index_cast", "({0}){1}")
      .Case("arith.maximumf", "(({1} > {2}) | ({1} != {1})) ? {1} : {2}")
      .Case("arith.maxnumf", "fmax({1}, {2})")
      .Case("arith.maxsi", "max({1}, {2})")
      .Case("arith.minimumf", "(({1} < {2}) | ({1} != {1})) ? {1} : {2}")
      .Case("arith.minnumf", "fmin({1}, {2})")
      .Case("arith.minsi", "min({1}, {2})")
      .Cases({"arith.mulf", "arith.muli"}, "{1} * {2}")
      .Case("arith.negf", "-{1}")
      .Case("arith.ori", "{1} | {2}")
      .Case("arith.remsi", "{1} % {2}")
      .Case("arith.shli", "{1} << {2}")
      .Case("arith.shrsi", "{1} >> {2}")
      .Case("arith.shrui", "as_{0}(as_u{0}({1}) >> as_u{0}({2}))")
      .Cases({"arith.subf", "arith.subi"}, "{1} - {2}")
      .Case("arith.xori", "{1} ^ {2}")
      .Case("clgpu.mul24", "mul24({1}, {2})")
      .Case("math.absf", "fabs({1})")
      .Case("math.ceil", "ceil({1})")
      .Case("math.cos", "cos({1})")
      .Case("math.ctlz", "clz({1})")
      .Case("math.erf", "erf({1})")
      .Case("math.exp", "exp({1})")
      .Case("math.floor", "floor({1})")
      .Case("math.fma", "fma({1}, {2}, {3})")
      .Case("math.log", "log({1})")
      .Case("math.powf", "pow({1}, {2})")
      .Case("math.roundeven", "rint({1})")
      .Case("math.rsqrt", "rsqrt({1})")
      .Case("math.sin", "sin({1})")
      .Case("math.sqrt", "sqrt({1})")
      .Case("math.tanh", "tanh({1})")
      .Default("");
}

static Expression getComparison(StringRef predicate, Operation *op,
                                ArrayRef<std::string> operands) {
  StringRef sign = llvm::StringSwitch<StringRef>(predicate)
                       .Cases({"eq", "oeq"}, "==")
                       .Cases({"ne", "une"}, "!=")
                       .Cases({"slt", "olt"}, "<")
                       .Cases({"sle", "ole"}, "<=")
                       .Cases({"sgt", "ogt"}, ">")
                       .Cases({"sge", "oge"}, ">=")
                       .Default("");
  Type type = getElementTypeOrSelf(op->getOperand(0));
  if (sign.empty() || !(type.isF32() || type.isF16() || type.isInteger(32) ||
                        type.isInteger(64)))
    return std::nullopt;
  std::string mask = formatv("{0} {1} {2}", operands[0], sign, operands[1]);
  // A mask has lanes as wide as those that were compared.
  if (type.getIntOrFloatBitWidth() != 32)
    return formatv("convert_int{0}({1})", getSuffix(op->getResult(0).getType()),
                   mask);
  return mask;
}

static std::string getSwizzle(StringRef vector, int64_t first, int64_t count) {
  return (vector + ".s" + StringRef("0123456789abcdef").substr(first, count))
      .str();
}

static std::string getAddress(StringRef pointer, StringRef index) {
  return index == "0" ? pointer.str() : (pointer + " + " + index).str();
}

bool clgpu::countsBytes(Value pointer) {
  auto kernel = pointer.getParentRegion()->getParentOfType<func::FuncOp>();
  return llvm::is_contained({Memory::Input, Memory::Output},
                            cast<PointerType>(pointer.getType()).getMemory()) &&
         kernel && kernel.getNumArguments() &&
         kernel.getArgAttr(0, kAlignmentAttrName);
}

std::string clgpu::getMoved(Value pointer, StringRef base, StringRef index) {
  if (!countsBytes(pointer))
    return getAddress(base, index);
  std::string name = base.str(), elements = index.str();
  if (auto argument = dyn_cast<BlockArgument>(pointer);
      argument && isa<func::FuncOp>(argument.getOwner()->getParentOp())) {
    name = formatv("p{0}", argument.getArgNumber());
    elements = formatv(
        "({0})",
        getAddress(formatv("start{0}", argument.getArgNumber()).str(), index));
  }
  auto type = cast<PointerType>(pointer.getType());
  int64_t bytes = getStorageBytes(type.getElementType());
  if (elements == "0" || bytes == 1)
    return getAddress(name, elements);
  return formatv("({0})(({1}char *){2} + {3} * {4})", *getTypeName(type),
                 getQualifiers(type), name, elements, bytes);
}

/// An aligned run, as an element of an array of runs.
static std::string getAlignedRun(TypedValue<PointerType> pointer,
                                 VectorType run, StringRef base, Value index,
                                 StringRef indexText) {
  std::string type =
      getQualifiers(pointer.getType()) +
      *getTypeName(run.clone(pointer.getType().getElementType())) + " *";
  if (APInt known; matchPattern(index, m_ConstantInt(&known)))
    return formatv("(({0}){1})[{2}]", type, base,
                   known.getSExtValue() / run.getNumElements());
  return formatv("(*({0})({1}))", type, getMoved(pointer, base, indexText));
}

/// The same, as the last arguments of `vloada_half` and `vstorea_half`.
static std::string getAlignedHalves(VectorType run, StringRef base, Value index,
                                    StringRef indexText) {
  if (APInt known;
      matchPattern(index, m_ConstantInt(&known)) && known.isNonNegative())
    return formatv("{0}, {1}", known.getSExtValue() / run.getNumElements(),
                   base);
  return "0, " + getAddress(base, indexText);
}

namespace {
/// An unaligned load or store of more than four lanes, which moves them as one
/// struct. PoCL spells `vload16` lane by lane, and then spends most of a build
/// on joining the lanes. Narrow vectors keep the functions that GPUs know best.
struct WideAccess {
  PointerType pointer;
  VectorType run;
  /// Halves that are converted pass through this variable, because PoCL's
  /// `vload_half8` crashes on an address that is not aligned to the vector.
  std::string halves;

  static std::optional<WideAccess> get(PointerType pointer, Type value);

  std::string getLanes(StringRef address) const {
    return formatv("(({0}{1}_run *)({2}))->lanes", getQualifiers(pointer),
                   *getTypeName(run), address);
  }
};
} // namespace

std::optional<WideAccess> WideAccess::get(PointerType pointer, Type value) {
  auto vector = dyn_cast<VectorType>(value);
  if (!vector || vector.getNumElements() <= 4)
    return std::nullopt;
  Type stored = pointer.getElementType();
  if (!stored.isF16() || vector.getElementType().isF16())
    return WideAccess{pointer, vector.clone(stored)};
  return WideAccess{pointer,
                    vector.clone(IntegerType::get(value.getContext(), 16)),
                    "halves" + getSuffix(vector)};
}

void clgpu::addDeclarations(Operation *op, std::set<std::string> &lines) {
  std::optional<WideAccess> wide;
  if (auto load = dyn_cast<LoadOp>(op); load && !load.getAligned())
    wide = WideAccess::get(load.getPointer().getType(), load.getType());
  else if (auto store = dyn_cast<StoreOp>(op); store && !store.getAligned())
    wide = WideAccess::get(store.getPointer().getType(),
                           store.getValue().getType());
  if (!wide)
    return;
  std::string type = *getTypeName(wide->run);
  lines.insert(formatv("typedef struct __attribute__((packed, aligned({1}))) "
                       "{{ {0} lanes; } {0}_run;",
                       type, getStorageBytes(wide->run)));
  if (!wide->halves.empty())
    lines.insert(type + " " + wide->halves + ";");
}

static Expression getLoad(LoadOp load, ArrayRef<std::string> operands) {
  if (isa<VectorType>(load.getIndex().getType()))
    return std::nullopt;
  Type stored = load.getPointer().getType().getElementType();
  std::string lanes = getSuffix(load.getType());
  std::string address = getAddress(operands[0], operands[1]);
  auto wide = WideAccess::get(load.getPointer().getType(), load.getType());
  std::string value = operands[0] + "[" + operands[1] + "]";
  if (!lanes.empty())
    value = wide ? wide->getLanes(address)
                 : "vload" + lanes + "(0, " + address + ")";
  auto aligned =
      load.getAligned() ? dyn_cast<VectorType>(load.getType()) : nullptr;
  if (aligned)
    value = getAlignedRun(load.getPointer(), aligned, operands[0],
                          load.getIndex(), operands[1]);
  if (getElementTypeOrSelf(load) == stored)
    return value;
  if (stored.isF16() && aligned)
    return formatv(
        "vloada_half{0}({1})", lanes,
        getAlignedHalves(aligned, operands[0], load.getIndex(), operands[1]));
  if (stored.isF16() && wide)
    return formatv("({0} = {1}, vload_half{2}(0, (half *)&{0}))", wide->halves,
                   value, lanes);
  if (stored.isF16())
    return formatv("vload_half{0}(0, {1})", lanes, address);
  return formatv(lanes.empty() ? "(int{0}){1}" : "convert_int{0}({1})", lanes,
                 value);
}

static Expression getStore(StoreOp store, ArrayRef<std::string> operands) {
  if (store.getCount())
    return std::nullopt;
  Type type = store.getValue().getType();
  Type stored = store.getPointer().getType().getElementType();
  std::string value = operands[0], lanes = getSuffix(type);
  std::string address = getAddress(operands[1], operands[2]);
  auto wide = WideAccess::get(store.getPointer().getType(), type);
  auto aligned = store.getAligned() ? dyn_cast<VectorType>(type) : nullptr;
  if (getElementTypeOrSelf(type) != stored) {
    if (!stored.isF16())
      value =
          formatv("convert_{0}{1}({2})", *getTypeName(stored), lanes, value);
    else if (aligned)
      return formatv("vstorea_half{0}({1}, {2})", lanes, value,
                     getAlignedHalves(aligned, operands[1], store.getIndex(),
                                      operands[2]));
    else if (wide)
      value = formatv("(vstore_half{0}({1}, 0, (half *)&{2}), {2})", lanes,
                      value, wide->halves);
    else
      return formatv("vstore_half{0}({1}, 0, {2})", lanes, value, address);
  }
  if (aligned)
    return getAlignedRun(store.getPointer(), aligned, operands[1],
                         store.getIndex(), operands[2]) +
           " = " + value;
  if (wide)
    return wide->getLanes(address) + " = " + value;
  if (lanes.empty())
    return formatv("{0}[{1}] = {2}", operands[1], operands[2], value);
  return formatv("vstore{0}({1}, 0, {2})", lanes, value, address);
}

Expression clgpu::getExpression(Operation *op, ArrayRef<std::string> operands) {
  if (auto store = dyn_cast<StoreOp>(op))
    return getStore(store, operands);
  if (isa<BarrierOp>(op))
    return "barrier(CLK_LOCAL_MEM_FENCE)";
  if (op->getNumResults() != 1)
    return std::nullopt;
  Type resultType = op->getResult(0).getType();
  Expression type = getTypeName(resultType);
  if (!type)
    return std::nullopt;

  return TypeSwitch<Operation *, Expression>(op)
      .Case([&](arith::ConstantOp constant) {
        return getConstant(constant, *type);
      })
      .Case<arith::CmpFOp, arith::CmpIOp>([&](auto compare) {
        return getComparison(stringifyEnum(compare.getPredicate()), op,
                             operands);
      })
      .Case([&](arith::SelectOp select) {
        std::string mask = operands[0];
        Type element = getElementTypeOrSelf(resultType);
        if (isa<VectorType>(select.getCondition().getType()) &&
            (element.isInteger(64) || element.isF16()))
          mask =
              formatv("convert_{0}{1}({2})", element.isF16() ? "short" : "long",
                      getSuffix(resultType), mask);
        return formatv("{0} ? {1} : {2}", mask, operands[1], operands[2]).str();
      })
      .Case([&](GlobalIdOp id) {
        return formatv("(int)get_global_id({0})", id.getAxis()).str();
      })
      .Case([&](HiddenZeroOp) { return std::string("start0 >> 31"); })
      .Case([&](LocalIdOp id) {
        return formatv("(int)get_local_id({0})", id.getAxis()).str();
      })
      .Case([](SubGroupIdOp) { return "(int)get_sub_group_id()"; })
      .Case([](SubGroupCountOp) { return "(int)get_num_sub_groups()"; })
      .Case([](SubGroupLaneOp) { return "(int)get_sub_group_local_id()"; })
      .Case([&](SubGroupSumOp) {
        return "sub_group_reduce_add(" + operands[0] + ")";
      })
      .Case([&](MatrixProductOp) {
        return formatv(resultType.isF32() ? "arm_matrix_multiply({0}, {1}, {2})"
                                          : "arm_matrix_multiply(as_char4({0}),"
                                            " as_char4({1}), {2})",
                       operands[0], operands[1], operands[2])
            .str();
      })
      .Case([&](DotOp dot) {
        return formatv("{0}({1}, {2}, {3})", getDotMacro(dot.getIsUnsigned()),
                       operands[0], operands[1],
                       dot.getSum() ? operands[2] : "0")
            .str();
      })
      .Case([&](TexelOp texel) -> Expression {
        auto image = dyn_cast<BlockArgument>(texel.getImage());
        if (!image)
          return std::nullopt;
        return formatv("read_image{0}({1}, start{2} + {3})", type->front(),
                       operands[0], image.getArgNumber(), operands[1])
            .str();
      })
      .Case([&](AdvanceOp advance) {
        std::string address =
            getMoved(advance.getPointer(), operands[0], operands[1]);
        if (advance.getPointer().getType() == resultType)
          return address;
        return formatv("({0})({1})", *type, address).str();
      })
      .Case([&](LoadOp load) { return getLoad(load, operands); })
      .Case([&](vector::BroadcastOp) {
        bool isMask = getElementTypeOrSelf(resultType).isInteger(1);
        return formatv("({0})({1}{2})", *type, isMask ? "-" : "", operands[0])
            .str();
      })
      .Case([&](vector::ExtractOp extract) -> Expression {
        if (extract.hasDynamicPosition() || isa<VectorType>(resultType))
          return std::nullopt;
        return getSwizzle(operands[0], extract.getStaticPosition().front(), 1);
      })
      .Case([&](vector::ExtractStridedSliceOp slice) {
        return getSwizzle(operands[0],
                          cast<IntegerAttr>(slice.getOffsets()[0]).getInt(),
                          slice.getType().getNumElements());
      })
      .Case([&](vector::FromElementsOp) {
        return formatv("({0})({1})", *type, llvm::join(operands, ", ")).str();
      })
      .Default([&](Operation *) -> Expression {
        std::string format = getFormat(op->getName().getStringRef()).str();
        if (format.empty())
          return std::nullopt;
        SmallVector<std::string, 3> padded(operands);
        padded.resize(3);
        return formatv(/*Validate=*/false, format.c_str(), *type, padded[0],
                       padded[1], padded[2]);
      });
}
