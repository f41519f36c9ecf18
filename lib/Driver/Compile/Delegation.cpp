//===- Delegation.cpp - A model for LiteRT's delegate ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Partitioning says which operators the GPU lacks. The runs between them are
// then cut out of the TFLite model and compiled one by one, so that a run which
// is refused after all, or is too small, stays with the CPU just as it was.
//
//===----------------------------------------------------------------------===//

#include "Delegation.h"

#include "Parts.h"
#include "carina/Conversion/Passes.h"
#include "carina/Dialect/Model/CpuOperator.h"
#include "carina/Dialect/Model/Entries.h"
#include "carina/Dialect/Utils/Locations.h"
#include "carina/Formats/DelegatedFile.h"
#include "carina/Formats/Package.h"
#include "carina/Formats/TFLiteExcerpt.h"
#include "carina/Formats/TFLiteSubgraphs.h"
#include "carina/Import/TFLite.h"
#include "carina/Support/EntryNames.h"
#include "carina/Support/OriginNumber.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Pass/PassManager.h"

#include <deque>

using namespace mlir;
using namespace carina;
using llvm::Expected;
using Operators = OperatorGraph::Operators;

namespace {
/// Divides one entry, which is a model of its own with final shapes.
class Delegator {
public:
  Delegator(ArrayRef<uint8_t> file, StringRef entry,
            const CompileOptions &options, Placement &placement)
      : file(file), entry(entry), options(options), placement(placement),
        graph(file) {}

  LogicalResult findCpuOperators(StringRef name, MLIRContext *context);

  std::vector<DelegatedOperator> delegate();

private:
  Expected<PackageOperator> compilePart(const Operators &operators,
                                        const std::set<int32_t> &needed,
                                        Placement::Part &part) const;
  bool needsGpu(const Operators &operators) const;

  ArrayRef<uint8_t> file;
  std::string entry;
  const CompileOptions &options;
  Placement &placement;
  OperatorGraph graph;
};
} // namespace

/// Null unless the CPU is the better place for an operator that the GPU could
/// run.
static const char *preferCpu(const tflite::OperatorCode &code) {
  using enum tflite::BuiltinOperator;
  tflite::BuiltinOperator kind = getBuiltinOperator(code);
  if (llvm::is_contained(
          {VAR_HANDLE, READ_VARIABLE, ASSIGN_VARIABLE, CALL_ONCE}, kind))
    return "LiteRT keeps resource variables, for all parts and signatures";
  if (mayCallSubgraphs(kind) && kind != CUSTOM)
    return "it runs other subgraphs";
  if (getOperatorName(code) == "TFLite_Detection_PostProcess")
    return "it visits its boxes one after another";
  return nullptr;
}

/// Why the importer cannot take the inputs and outputs of a sound model, or
/// nothing.
static std::string findOddEnd(ArrayRef<uint8_t> file) {
  const tflite::Model &model = *tflite::GetModel(file.data());
  const tflite::SubGraph &graph = *model.subgraphs()->Get(0);
  for (const auto *ends : {graph.inputs(), graph.outputs()}) {
    for (int32_t index : tflite::toVector<int32_t>(ends)) {
      if (index < 0 || index >= tflite::getSize(graph.tensors()))
        return "";
      const tflite::Tensor &tensor = *graph.tensors()->Get(index);
      if (llvm::none_of(
              llvm::seq_inclusive(0, llvm::to_underlying(ElementType::Float16)),
              [&](int type) {
                return tflite::getTensorType(ElementType(type)) ==
                       tensor.type();
              }))
        return "the model has an input or output of the type " +
               StringRef(EnumNameTensorType(tensor.type())).lower();
      if (ends == graph.inputs() && !tensor.shape_signature() &&
          llvm::is_contained(tflite::toVector<int32_t>(tensor.shape()), 0))
        return "the model has an empty input";
    }
  }
  return "";
}

LogicalResult Delegator::findCpuOperators(StringRef name,
                                          MLIRContext *context) {
  OwningOpRef<ModuleOp> module =
      importTFLite(file, name, context,
                   {.keepsUnsupported = true,
                    .ignored = options.import.ignored,
                    .recordsFallback = true});
  auto passes = PassManager::on<ModuleOp>(context);
  passes.addPass(createPartitionForCLGPUPass());
  if (!module || failed(passes.run(*module)))
    return failure();
  for (int64_t index : llvm::seq(graph.size()))
    if (const char *reason = preferCpu(graph.getCode(index)))
      graph.leaveToCpu(index, reason);
  for (tosa::CustomOp op :
       getEntries(*module).front().getOps<tosa::CustomOp>()) {
    std::optional<CpuOperator> cpu = CpuOperator::read(op->getAttrDictionary());
    std::optional<int64_t> index = getOriginNumber(describeOrigin(op.getLoc()));
    if (!cpu || !index || *index >= graph.size())
      continue;
    // It starts by naming the operator.
    StringRef why = StringRef(cpu->reason).split("): ").second;
    graph.leaveToCpu(*index, why.empty() ? cpu->reason : why.str());
  }
  return success();
}

Expected<PackageOperator>
Delegator::compilePart(const Operators &operators,
                       const std::set<int32_t> &needed,
                       Placement::Part &part) const {
  Operators all = graph.withConstants(operators);
  PackageOperator op{.inputs = graph.getInputs(all),
                     .outputs = graph.getOutputs(operators, needed)};
  auto excerpt = tflite::extractModel(
      file, {{all.begin(), all.end()}, op.inputs, op.outputs});
  if (!excerpt)
    return excerpt.takeError();

  CompileOptions own = options;
  own.import = {};
  own.given.clear();
  own.format = OutputFormat::Package;
  own.releaseModel = nullptr;
  own.openCL.keptFloat32.clear();
  for (auto [position, index] : llvm::enumerate(all))
    if (llvm::is_contained(options.openCL.keptFloat32, index))
      own.openCL.keptFloat32.push_back(int64_t(position));
  std::string refusal;
  FailureOr<Compilation> result =
      compile(*excerpt, "its part", own, [&](const Message &message) {
        if (message.severity == DiagnosticSeverity::Error && refusal.empty())
          refusal = message.text;
      });
  if (failed(result))
    return llvm::createStringError(refusal);
  op.package = std::move(result->bytes);

  Package package = cantFail(readPackage(op.package));
  op.hasState = !package.state.empty();
  part.packageBytes = std::ssize(op.package);
  for (const TensorInfo &info :
       llvm::concat<TensorInfo>(package.inputs, package.outputs))
    part.transferBytes += getByteSize(info);
  for (const PackageLaunch &launch : package.plans.back().launches)
    part.work += int64_t(launch.products +
                         launch.result.value_or(PackagePlace()).elements);
  return op;
}

/// LiteRT has no kernels for the custom operators that Carina knows.
bool Delegator::needsGpu(const Operators &operators) const {
  return llvm::any_of(operators, [&](int64_t index) {
    return getBuiltinOperator(graph.getCode(index)) ==
           tflite::BuiltinOperator::CUSTOM;
  });
}

std::vector<DelegatedOperator> Delegator::delegate() {
  // A CPU does about so many operations while a byte is copied there and back.
  constexpr int64_t kWorkPerByte = 2;
  std::vector<Operators> runs = graph.divide();
  std::set<int32_t> needed;
  auto need = [&](ArrayRef<int32_t> tensors) {
    needed.insert(tensors.begin(), tensors.end());
  };
  need(graph.getResults());
  for (const Operators &run : runs)
    need(graph.getInputs(graph.withConstants(run)));
  need(graph.getInputs(graph.withConstants({}, graph.getResults())));

  std::vector<DelegatedOperator> written;
  Operators copied;
  auto copy = [&](const Operators &operators) {
    for (int64_t index : operators)
      if (copied.insert(index).second)
        written.emplace_back(index);
  };
  for (auto [position, run] : llvm::enumerate(runs)) {
    if (position % 2 == 0 || run.empty()) {
      for (int64_t index : run)
        placement.parts.push_back(
            {entry, {graph.describe(index)}, graph.getReason(index)});
      copy(graph.withConstants(run));
      continue;
    }
    Placement::Part &part =
        placement.parts.emplace_back(Placement::Part{entry});
    for (int64_t index : run)
      part.operators.push_back(graph.describe(index));
    Expected<PackageOperator> op = compilePart(run, needed, part);
    int64_t least = options.minPartWork + kWorkPerByte * part.transferBytes;
    if (!op)
      part.reason = toString(op.takeError());
    else if (options.minPartWork && part.work < least && !needsGpu(run))
      part.reason =
          llvm::formatv("its {0:N} operations would not pay for moving {1:N} "
                        "bytes and waiting for the GPU, which takes {2:N}",
                        part.work, part.transferBytes, least);
    else
      written.emplace_back(std::move(*op));
    if (!part.reason.empty())
      copy(graph.withConstants(run));
  }
  copy(graph.withConstants({}, graph.getResults()));
  return written;
}

/// The entry as the importer would work on it, with all shapes that follow from
/// those of the inputs.
static FailureOr<std::vector<uint8_t>> settle(std::vector<uint8_t> file,
                                              StringRef name,
                                              MLIRContext *context,
                                              ImportOptions options) {
  options.entry.clear();
  FailureOr<std::vector<uint8_t>> flat =
      flattenTFLite(file, name, context, options);
  if (failed(flat))
    return failure();
  if (!flat->empty()) {
    file = std::move(*flat);
    options.inputShapes.clear();
  }
  FailureOr<TFLiteShapes> shapes =
      inferTFLiteShapes(file, name, context, options.inputShapes);
  if (failed(shapes))
    return failure();
  if (shapes->changed.empty())
    return file;
  const tflite::SubGraph &graph =
      *tflite::GetModel(file.data())->subgraphs()->Get(0);
  auto indices = llvm::seq(tflite::getSize(graph.operators()));
  auto settled = tflite::extractModel(
      file, {.operators = {indices.begin(), indices.end()},
             .inputs = tflite::toVector<int32_t>(graph.inputs()),
             .outputs = tflite::toVector<int32_t>(graph.outputs()),
             .shapes = shapes->changed});
  if (!settled)
    return emitError(FileLineColLoc::get(context, name, 0, 0))
           << toString(settled.takeError());
  return std::move(*settled);
}

FailureOr<Compilation>
carina::compileForDelegate(ArrayRef<uint8_t> model, StringRef name,
                           const CompileOptions &options,
                           const MessageHandler &handler) {
  auto refuse = [&](llvm::Error error) {
    handler(Message::fromError(std::move(error), name));
    return failure();
  };
  if (!tflite::hasIdentifier(model))
    return refuse(
        makeError("only a TFLite model can become a .tflite for the delegate"));
  Expected<const tflite::Model *> source = tflite::readModel(model);
  if (llvm::Error error =
          source ? checkSurroundings(model, **source) : source.takeError())
    return refuse(std::move(error));
  std::vector<tflite::Entry> entries = getEntries(**source);
  std::vector<std::string> names = getEntryNames(**source);
  Expected<size_t> picked = findEntry(names, options.import.entry);
  if (!picked)
    return refuse(picked.takeError());
  auto shapes =
      distributeShapes(options.import.inputShapes, names, *picked,
                       [&](size_t index, StringRef input) {
                         return hasInput(**source, entries[index], input);
                       });

  Placement placement;
  std::deque<std::pair<std::vector<uint8_t>, std::vector<DelegatedOperator>>>
      divided;
  for (auto [index, entry] : llvm::enumerate(entries)) {
    if (index != *picked &&
        (!options.import.entry.empty() || !options.import.cut.empty()))
      continue;
    auto alone =
        entries.size() == 1
            ? model.vec()
            : tflite::extractSubgraph(model, entry.subgraph, entry.signature);
    if (!alone)
      return refuse(alone.takeError());
    std::unique_ptr<MLIRContext> context = createContext(handler, name);
    ImportOptions import = options.import;
    import.inputShapes = shapes[index];
    if (std::string why = import.cut.empty() ? findOddEnd(*alone) : "";
        !why.empty()) {
      emitWarning(FileLineColLoc::get(context.get(), name, 0, 0))
          << "everything stays on the CPU: " << why;
      std::vector<DelegatedOperator> operators;
      const tflite::Model &own = *tflite::GetModel(alone->data());
      for (auto [number, op] :
           llvm::enumerate(tflite::toVector<const tflite::Operator *>(
               own.subgraphs()->Get(0)->operators()))) {
        Expected<const tflite::OperatorCode *> code = getOperatorCode(own, *op);
        if (!code)
          return refuse(code.takeError());
        placement.parts.push_back({entry.name,
                                   {llvm::formatv("operator {0} ({1})", number,
                                                  getOperatorName(**code))},
                                   why});
        operators.emplace_back(int64_t(number));
      }
      divided.emplace_back(std::move(*alone), std::move(operators));
      continue;
    }
    FailureOr<std::vector<uint8_t>> file =
        settle(std::move(*alone), name, context.get(), import);
    if (failed(file))
      return failure();
    Delegator delegator(*file, entry.name, options, placement);
    if (failed(delegator.findCpuOperators(name, context.get())))
      return failure();
    context.reset();
    std::vector<DelegatedOperator> operators = delegator.delegate();
    divided.emplace_back(std::move(*file), std::move(operators));
  }

  std::vector<tflite::LinkedGraph> graphs;
  for (auto &[file, operators] : divided) {
    if (llvm::Error error =
            writeDelegatedFile(file, operators, placement).moveInto(file))
      return refuse(std::move(error));
    graphs.push_back(
        {file, 0,
         getEntries(*tflite::GetModel(file.data())).front().signature});
  }
  Compilation result;
  if (graphs.size() == 1)
    result.bytes = std::move(divided.front().first);
  else if (llvm::Error error =
               tflite::linkGraphs(graphs).moveInto(result.bytes))
    return refuse(std::move(error));
  llvm::raw_string_ostream summary(result.summary);
  placement.print(summary);
  result.json = llvm::formatv("{0:2}\n", placement.toJson());
  return result;
}
