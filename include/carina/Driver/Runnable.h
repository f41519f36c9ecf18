//===- Runnable.h - A model that can be run ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DRIVER_RUNNABLE_H
#define CARINA_DRIVER_RUNNABLE_H

#include "carina/Dialect/Model/ModelInterface.h"
#include "carina/Driver/Messages.h"
#include "carina/Driver/Seams.h"
#include "carina/Driver/Seeds.h"
#include "carina/Formats/CompiledFile.h"
#include "carina/Support/ControlFlow.h"

#include "llvm/Support/LogicalResult.h"

#include <map>
#include <memory>
#include <set>

namespace carina {

/// The result of a source operator, or of a layer in a stream.
struct Intermediate {
  /// `values` are whole pixels of the `depth` channels that `slice` stands for.
  void add(llvm::ArrayRef<int64_t> values, int64_t depth, int64_t slice = 0);

  /// How often each value occurs.
  std::map<int64_t, int64_t> counts;
  /// By slice, a hash of each channel's values that ignores their order.
  std::map<int64_t, std::vector<uint64_t>> channels;
  /// The rest is for a source operator: the positions of those that it reads,
  /// and whether it does more than move its input.
  std::string name;
  std::vector<size_t> operands;
  bool isWork = false;
};

/// The result of a launch, or of a TOSA operation.
struct Snapshot {
  /// The source operator, followed by those that are fused with it.
  std::string name;
  bool isFloat = false;
  std::vector<double> values;
};

/// The values of resource variables, by container and name.
using VariableValues =
    std::map<std::pair<std::string, std::string>, std::vector<uint8_t>>;

/// Which entry of a model to run.
struct EntryChoice {
  /// If it is empty, the first.
  std::string name;
  /// Entries that are given the same ones share their state.
  std::shared_ptr<VariableValues> variables =
      std::make_shared<VariableValues>();
  /// For a source model: the pairs of `--state`.
  std::vector<std::string> tiedState;
};

/// A compiled model on the simulator or OpenCL, or a source model on the
/// interpreter. Whatever fails has told its handler why.
class Runnable {
public:
  virtual ~Runnable() = default;

  /// At which CPU operators a compiled file has `seams`.
  enum class Opening { Nowhere, AtObstacles, Everywhere };

  /// Goes by the file's content. Null on failure. The model is opened where
  /// `like` is. A source model takes `shapes`.
  static std::unique_ptr<Runnable>
  create(llvm::ArrayRef<uint8_t> file, llvm::StringRef name,
         const MessageHandler &handler, llvm::ArrayRef<InputShape> shapes = {},
         const Runnable *like = nullptr, const EntryChoice &entry = {});
  /// On the simulator. If it opens nowhere, each CPU operator must be able to
  /// run.
  static std::unique_ptr<Runnable>
  create(CompiledFile file, llvm::StringRef name, const MessageHandler &handler,
         Opening opening = Opening::Nowhere, const EntryChoice &entry = {});

  /// One inference. The model's state carries over to the next.
  virtual llvm::FailureOr<std::vector<Tensor>>
  run(llvm::ArrayRef<Tensor> values) = 0;

  /// One more inference, for what happens on the way. Empty if it cannot tell.
  virtual std::vector<Intermediate> trace(llvm::ArrayRef<Tensor> values) {
    return {};
  }

  /// The same for engines that keep whole tensors. `visit` says whether to go
  /// on.
  virtual void takeSnapshots(llvm::ArrayRef<Tensor> values,
                             llvm::function_ref<bool(Snapshot)> visit) {}

  /// The loop bodies and branches that no inference has come to yet, if the
  /// engine can tell.
  virtual std::vector<std::string> getUnvisited() const { return {}; }

  /// Says what it runs on, as in "the TOSA interpreter".
  virtual std::string describeEngine() const = 0;

  /// What lasts until the next inference, by name. A compiled file may hold
  /// several pieces in one. Nothing if the engine does not show it.
  using State = std::vector<std::pair<std::string, llvm::ArrayRef<uint8_t>>>;
  virtual std::optional<State> getState() const { return std::nullopt; }

  /// The model's own, and then the results and the operands at its seams.
  std::vector<TensorInfo> inputs, outputs;
  Opening opening = Opening::Nowhere;
  std::vector<Seam> seams;
  QuantizedInputs quantizedInputs;
  /// The names of all entries of the model, and of the one that this runs.
  std::vector<std::string> entries;
  std::string entry;
  int64_t maxLoopTurns = kMaxLoopTurns;
};

/// The first operator of `source` whose result `compiled` does not give.
/// Floats may be off by `tolerance` of a result's largest magnitude.
std::optional<std::string> findFirstDifference(Runnable &compiled,
                                               Runnable &source,
                                               llvm::ArrayRef<Tensor> inputs,
                                               double tolerance);

/// Where `compiled` has infinities or NaN and `source` has none.
struct Overflow {
  /// The first such operator.
  std::string origin;
  /// Its number, and those of all whose results come near the largest half.
  std::set<int64_t> operators;
};
std::optional<Overflow> findOverflow(Runnable &compiled, Runnable &source,
                                     llvm::ArrayRef<Tensor> inputs);

} // namespace carina

#endif // CARINA_DRIVER_RUNNABLE_H
