//===- Translate.cpp - From launches to a package -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "DotProducts.h"
#include "Functions.h"
#include "carina/Dialect/CLGPU/Analysis/Liveness.h"
#include "carina/Dialect/CLGPU/IR/CLGPU.h"
#include "carina/Dialect/CLGPU/IR/GPUFamily.h"
#include "carina/Dialect/Model/ModelInterface.h"
#include "carina/Dialect/Utils/Constants.h"
#include "carina/Dialect/Utils/Locations.h"
#include "carina/Target/OpenCL.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Tools/mlir-translate/Translation.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

#include <deque>

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

namespace {
/// Where an operand is: at a byte of the constants, or of the arena.
struct Address {
  bool isConstant = false;
  int64_t offset = 0;
};

class PackageBuilder {
public:
  explicit PackageBuilder(ModuleOp module) : module(module), symbols(module) {}

  FailureOr<Package> build();

private:
  /// Appends to the constants, after a margin, and returns the offset.
  int64_t append(ArrayRef<uint8_t> bytes);
  FailureOr<Address> getAddress(Value buffer);
  FailureOr<uint32_t> getProgram(func::FuncOp kernel, const DotSpelling &dot);
  LogicalResult addTable(LaunchOp launch, PackageLaunch &result);
  /// The number of an input or output that all its launches take by pointer.
  std::optional<uint32_t> findPort(Value buffer) const;
  LogicalResult addArguments(LaunchOp launch, func::FuncOp kernel,
                             PackagePlan &plan, PackageLaunch &result);
  LogicalResult addPlan(func::FuncOp function, const DotSpelling &dot,
                        PackagePlan &plan);

  ModuleOp module;
  SymbolTable symbols;
  Package package;
  DenseMap<Attribute, int64_t> constants;
  /// By their bytes: each function has packed its own copy of shared weights.
  DenseMap<ArrayRef<uint8_t>, int64_t> contents;
  std::deque<std::vector<uint8_t>> splats;
  /// By kernel and options.
  DenseMap<std::pair<Operation *, StringRef>, uint32_t> programs;
};
} // namespace

int64_t PackageBuilder::append(ArrayRef<uint8_t> bytes) {
  size_t offset = llvm::alignTo(std::max<size_t>(package.constants.size(), 1),
                                kMarginBytes);
  package.constants.resize(offset);
  llvm::append_range(package.constants, bytes);
  return static_cast<int64_t>(offset);
}

FailureOr<Address> PackageBuilder::getAddress(Value buffer) {
  ElementsAttr elements;
  if (matchPattern(buffer, m_Constant(&elements))) {
    if (!hasData(elements))
      return emitError(buffer.getLoc(), "the constant's data is missing");
    auto [entry, isNew] = constants.try_emplace(elements);
    if (isNew) {
      auto [known, isFirst] =
          contents.try_emplace(getBytes(elements, splats.emplace_back()));
      if (isFirst)
        known->second = append(known->first);
      entry->second = known->second;
    }
    return Address{true, entry->second};
  }
  IntegerAttr offset;
  if (auto alloc = buffer.getDefiningOp<AllocOp>())
    offset = alloc.getOffsetAttr();
  else if (auto input = dyn_cast<BlockArgument>(buffer))
    offset = cast<func::FuncOp>(input.getOwner()->getParentOp())
                 .getArgAttrOfType<IntegerAttr>(input.getArgNumber(),
                                                kOffsetAttrName);
  if (!offset)
    return emitError(buffer.getLoc(),
                     "the buffer has no offset (see clgpu-allocate)");
  return Address{false, offset.getInt()};
}

FailureOr<uint32_t> PackageBuilder::getProgram(func::FuncOp kernel,
                                               const DotSpelling &dot) {
  bool hasDots = contains<DotOp>(kernel);
  auto [entry, isNew] = programs.try_emplace(
      {kernel, hasDots ? StringRef(dot.options) : ""}, package.programs.size());
  if (isNew) {
    PackageProgram &program = package.programs.emplace_back();
    // Without AVX-512, PoCL prints a warning about the ABI of wide vectors.
    program.options = hasDots ? ("-w " + dot.options).str() : "-w";
    if (contains<SubGroupSumOp>(kernel) &&
        !StringRef(program.options).contains("-cl-std"))
      program.options += " -cl-std=CL3.0";
    llvm::raw_string_ostream source(program.source);
    if (failed(printOpenCLKernel(kernel, source)))
      return failure();
  }
  return entry->second;
}

static void addPointer(PackageLaunch &launch, Address address,
                       int64_t elementBytes) {
  launch.arguments.push_back(address.isConstant
                                 ? PackageArgument::getConstants()
                                 : PackageArgument::getArena());
  launch.arguments.push_back(PackageArgument::getInt(
      static_cast<int32_t>(address.offset / elementBytes)));
}

LogicalResult PackageBuilder::addTable(LaunchOp launch, PackageLaunch &result) {
  ArrayRef<int32_t> parameters = *launch.getTable();
  SmallVector<int32_t> table{static_cast<int32_t>(parameters.size())};
  llvm::append_range(table, parameters);
  for (auto [buffer, start] :
       llvm::zip(launch.getBuffers(), launch.getStarts())) {
    FailureOr<Address> address = getAddress(buffer);
    if (failed(address))
      return failure();
    int64_t offset =
        address->offset + start * getStorageBytes(buffer.getType());
    table.push_back(
        static_cast<int32_t>(address->isConstant ? ~offset : offset));
  }
  addPointer(result, {false, 0}, 1);
  addPointer(result, {true, 0}, 1);
  addPointer(result,
             {true, append({reinterpret_cast<const uint8_t *>(table.data()),
                            table.size_in_bytes()})},
             sizeof(int32_t));
  return success();
}

static clpkg::Texel getTexel(PointerType pointer) {
  if (pointer.getMemory() != Memory::Image)
    return clpkg::Texel::None;
  if (pointer.getElementType().isInteger())
    return clpkg::Texel::Int32;
  return pointer.getElementType().isF16() ? clpkg::Texel::Float16
                                          : clpkg::Texel::Float32;
}

std::optional<uint32_t> PackageBuilder::findPort(Value buffer) const {
  auto function = buffer.getParentRegion()->getParentOfType<func::FuncOp>();
  SmallVector<Value> tensors(function.getArguments());
  llvm::append_range(tensors, function.front().back().getOperands());
  if (llvm::count(tensors, buffer) != 1 || matchPattern(buffer, m_Constant()))
    return std::nullopt;
  for (OpOperand &use : buffer.getUses()) {
    auto launch = dyn_cast<LaunchOp>(use.getOwner());
    if (!launch)
      continue;
    if (launch.getTable() ||
        (use.getOperandNumber() == 0 && isa<BlockArgument>(buffer)))
      return std::nullopt;
    ArrayRef<Type> types =
        symbols.lookup<func::FuncOp>(launch.getKernel()).getArgumentTypes();
    if (use.getOperandNumber() >= types.size() ||
        cast<PointerType>(types[use.getOperandNumber()]).getMemory() ==
            Memory::Image)
      return std::nullopt;
  }
  return llvm::find(tensors, buffer) - tensors.begin();
}

LogicalResult PackageBuilder::addArguments(LaunchOp launch, func::FuncOp kernel,
                                           PackagePlan &plan,
                                           PackageLaunch &result) {
  auto pointers =
      llvm::map_to_vector(kernel.getArgumentTypes(), llvm::CastTo<PointerType>);
  bool viewsArena =
      llvm::any_of(llvm::zip(launch.getBuffers(), pointers), [](auto pair) {
        return std::get<1>(pair).getMemory() == Memory::Image &&
               !matchPattern(std::get<0>(pair), m_Constant());
      });
  for (auto [buffer, start, pointer] :
       llvm::zip(launch.getBuffers(), launch.getStarts(), pointers)) {
    FailureOr<Address> address = getAddress(buffer);
    if (failed(address))
      return failure();
    auto type = cast<ShapedType>(buffer.getType());
    int64_t unit = getStorageBytes(type),
            first = address->offset + start * unit;
    PackageView view{address->isConstant, getTexel(pointer)};
    if (std::optional<uint32_t> tensor = findPort(buffer))
      result.ports.push_back({static_cast<uint32_t>(result.arguments.size()),
                              *tensor, static_cast<uint32_t>(unit),
                              static_cast<uint32_t>(start)});
    if (view.texel == clpkg::Texel::None && (view.isConstant || !viewsArena)) {
      addPointer(result, {view.isConstant, first}, unit);
      continue;
    }
    if (!view.isConstant) {
      int64_t margin = pointer.getMemory() == Memory::Output ? 0 : kMarginBytes;
      view.offset = address->offset - margin;
      view.bytes = llvm::alignTo(type.getNumElements() * unit, kMarginBytes) +
                   2 * margin;
    }
    if (view.texel != clpkg::Texel::None)
      unit = 4 * getStorageBytes(pointer.getElementType());
    auto number = static_cast<uint32_t>(llvm::find(plan.views, view) -
                                        plan.views.begin());
    if (number == plan.views.size())
      plan.views.push_back(view);
    result.arguments.push_back({clpkg::ArgumentKind::View, number});
    result.arguments.push_back(PackageArgument::getInt(
        static_cast<int32_t>((first - view.offset) / unit)));
  }
  return success();
}

static PlanAttr getPlan(func::FuncOp function) {
  return function->getAttrOfType<PlanAttr>(kPlanAttrName);
}

/// Only the first if the plan has no dot products.
static SmallVector<DotSpelling> getDotSpellings(PlanAttr plan) {
  const GPUDescription *gpu = findGPU(plan);
  SmallVector<DotSpelling> spellings =
      getDotSpellings(gpu && gpu->dotsUnsigned);
  if (!plan.getDot())
    spellings.truncate(1);
  return spellings;
}

size_t carina::countPackagePlans(func::FuncOp plan) {
  return getDotSpellings(getPlan(plan)).size();
}

static ElementType getStoredType(ShapedType type) {
  int64_t bytes = getStorageBytes(type);
  if (isa<FloatType>(type.getElementType()))
    return bytes == 2 ? ElementType::Float16 : ElementType::Float32;
  std::array integers{ElementType::Int8, ElementType::Int16, ElementType::Int32,
                      ElementType::Int64};
  return integers[llvm::Log2_64(bytes)];
}

LogicalResult PackageBuilder::addPlan(func::FuncOp function,
                                      const DotSpelling &dot,
                                      PackagePlan &plan) {
  PlanAttr attr = getPlan(function);
  auto arenaBytes = function->getAttrOfType<IntegerAttr>(kArenaAttrName);
  if (!arenaBytes || arenaBytes.getValue().isNegative() ||
      !function.getBody().hasOneBlock())
    return function.emitError("the plan has no arena (see clgpu-allocate)");
  if (failed(verifyOffsets(function, arenaBytes.getInt())))
    return failure();
  plan.deviceClass = attr.getDeviceClass() == DeviceClass::CPU
                         ? clpkg::DeviceClass::Cpu
                         : clpkg::DeviceClass::Gpu;
  plan.tier = attr.getTier() == Tier::Generic ? clpkg::Tier::Generic
                                              : clpkg::Tier::Specialised;
  if (attr.getHalf())
    plan.extensions.emplace_back("cl_khr_fp16");
  if (attr.getDot())
    plan.extensions.emplace_back(dot.extension);
  if (attr.getMatrices())
    plan.extensions.emplace_back("cl_arm_matrix_multiply");
  if (attr.getSubGroups())
    plan.extensions.emplace_back("cl_khr_subgroups");
  plan.family = attr.getFamily();
  plan.arenaBytes = arenaBytes.getInt();

  auto addOffsets = [&](ValueRange buffers, std::vector<uint64_t> &offsets) {
    return llvm::all_of(buffers, [&](Value buffer) {
      FailureOr<Address> address = getAddress(buffer);
      offsets.push_back(address.value_or(Address()).offset);
      return succeeded(address);
    });
  };
  if (!addOffsets(function.getArguments(), plan.inputOffsets) ||
      !addOffsets(function.front().back().getOperands(), plan.outputOffsets))
    return failure();

  for (LaunchOp launch : function.getOps<LaunchOp>()) {
    PackageLaunch &result = plan.launches.emplace_back();
    auto kernel = symbols.lookup<func::FuncOp>(launch.getKernel());
    FailureOr<uint32_t> program = getProgram(kernel, dot);
    if (failed(program) ||
        failed(launch.getTable() ? addTable(launch, result)
                                 : addArguments(launch, kernel, plan, result)))
      return failure();
    if (launch.getLocalBytes())
      result.arguments.push_back(
          {clpkg::ArgumentKind::Local,
           static_cast<uint32_t>(launch.getLocalBytes())});
    result.needsLocalSize = kernel->hasAttr(kGroupAttrName);
    result.program = *program;
    result.kernel = launch.getKernel();
    result.globalSize.assign(launch.getGrid().begin(), launch.getGrid().end());
    result.localSize.assign(launch.getGroup().begin(), launch.getGroup().end());
    result.products = launch.getProducts();
    for (Value buffer :
         llvm::SetVector<Value>(llvm::from_range, launch.getBuffers()))
      (matchPattern(buffer, m_Constant()) ? result.constantBytes
                                          : result.activationBytes) +=
          cast<ShapedType>(buffer.getType()).getNumElements() *
          getStorageBytes(buffer.getType());
    result.operatorName = describeOrigins(launch.getLoc());
    if (launch.getBuffers().empty())
      continue;
    Value written = launch.getBuffers().front();
    auto type = cast<ShapedType>(written.getType());
    result.result = {uint64_t(getAddress(written)->offset),
                     uint64_t(type.getNumElements()), getStoredType(type)};
  }
  return success();
}

FailureOr<Package> PackageBuilder::build() {
  SmallVector<std::pair<func::FuncOp, DotSpelling>> plans;
  for (auto function : module.getOps<func::FuncOp>())
    if (PlanAttr plan = getPlan(function))
      for (const DotSpelling &dot : getDotSpellings(plan))
        plans.emplace_back(function, dot);
  if (plans.empty())
    return module.emitError("the module has no plan (see clgpu-create-plans)");
  package.plans.resize(plans.size());
  // Growing would copy the weights. Pages that stay unused cost nothing.
  size_t bytes = 1 << 20;
  DenseSet<Attribute> counted;
  module.walk([&](Operation *op) {
    if (ElementsAttr elements; matchPattern(op, m_Constant(&elements)) &&
                               hasData(elements) &&
                               counted.insert(elements).second)
      bytes +=
          elements.size() * getStorageBytes(elements.getType()) + kMarginBytes;
  });
  package.constants.reserve(std::min<size_t>(bytes + bytes / 8, INT32_MAX));
  // The generic plans' tables come last, so that the others can leave them out.
  for (Tier tier : {Tier::Specialised, Tier::Generic}) {
    SmallVector<PackagePlan *> added;
    for (auto [source, plan] : llvm::zip(plans, package.plans)) {
      if (getPlan(source.first).getTier() != tier)
        continue;
      if (failed(addPlan(source.first, source.second, plan)))
        return failure();
      added.push_back(&plan);
    }
    // Nothing writes the constants, so only their ends need margins.
    if (!added.empty())
      append(std::array<uint8_t, kMarginBytes>{});
    for (PackagePlan *plan : added)
      plan->constantsBytes = package.constants.size();
  }
  if (failed(describeFunctions(
          module, llvm::to_vector(llvm::make_first_range(plans)), package)))
    return failure();
  if (package.constants.size() > INT32_MAX)
    return module.emitError()
           << "the constants need " << package.constants.size()
           << " bytes, but kernels can address " << INT32_MAX;
  return std::move(package);
}

FailureOr<Package> carina::translateToPackage(ModuleOp module) {
  return PackageBuilder(module).build();
}

static LogicalResult emitKernels(ModuleOp module, raw_ostream &os) {
  auto kernels = llvm::filter_to_vector(
      module.getOps<func::FuncOp>(),
      [](func::FuncOp function) { return function->hasAttr(kKernelAttrName); });
  if (kernels.empty())
    return emitError(module.getLoc(),
                     "the module has no kernel (see clgpu-outline-kernels)");
  for (func::FuncOp kernel : kernels)
    if (failed(printOpenCLKernel(kernel, os)))
      return failure();
  return success();
}

static LogicalResult emitPackage(ModuleOp module, raw_ostream &os) {
  FailureOr<Package> package = translateToPackage(module);
  if (failed(package))
    return failure();
  llvm::Expected<std::vector<uint8_t>> file = writePackage(*package);
  if (!file)
    return emitError(module.getLoc(), toString(file.takeError()));
  os << llvm::toStringRef(*file);
  return success();
}

void carina::registerEmitOpenCLTranslations() {
  auto addDialects = [](DialectRegistry &registry) {
    // TOSA too, so that the error can say what is missing.
    registry.insert<CLGPUDialect, func::FuncDialect, scf::SCFDialect,
                    vector::VectorDialect, tosa::TosaDialect>();
    registerModelDialect(registry);
  };
  static TranslateFromMLIRRegistration kernels(
      "emit-opencl", "Write clgpu kernels as OpenCL C", emitKernels,
      addDialects);
  static TranslateFromMLIRRegistration package(
      "emit-clpkg", "Write clgpu plans as a package", emitPackage, addDialects);
}
