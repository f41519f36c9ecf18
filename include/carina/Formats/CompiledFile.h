//===- CompiledFile.h - Compiled Ethos-U .tflite files ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_FORMATS_COMPILEDFILE_H
#define CARINA_FORMATS_COMPILEDFILE_H

#include "carina/EthosU/Accelerator.h"
#include "carina/EthosU/ArenaRegions.h"
#include "carina/EthosU/System.h"
#include "carina/Formats/Origins.h"
#include "carina/Support/SharedBytes.h"
#include "carina/Support/TensorInfo.h"

#include <variant>

namespace carina {

/// What one `ethos-u` operator hands to the driver.
struct NpuProgram {
  /// It need not be one that Carina compiles for.
  const ethosu::Description *accelerator = nullptr;
  /// The command stream, without the driver's header.
  std::vector<uint32_t> commands;
  /// Region 0, which is as a rule the same for all operators of a file.
  SharedBytes constants;
  /// Region 1, the scratch, together with the `regions` that follow it.
  int64_t arenaBytes = 0;
  /// Region 2. It is 0 without a dedicated SRAM.
  int64_t fastScratchBytes = 0;
  ethosu::ArenaRegions regions;
  /// Whether a .tflite that was read gives the scratch as region 2 as well.
  bool listsScratchTwice = false;
  /// 1 for the driver's format COP1, and 2 for COP2.
  int payloadVersion = 1;
  /// Whether it goes on with what an earlier stream has left in region 2.
  bool keepsFastScratch = false;

  /// The size of region 1.
  int64_t getScratchBytes() const {
    return regions.getScratchBytes(arenaBytes);
  }
};

/// A tensor that is not constant, and that the runtime knows of.
struct FileTensor {
  TensorInfo info;
  /// Its place in the arena or in the regions that follow that, unless the
  /// runtime is to find one.
  std::optional<int64_t> offset;
  /// Whether it keeps its value from one inference to the next.
  bool isVariable = false;
  /// Its number in `CompiledFile::source`, if it is there.
  std::optional<int32_t> sourceIndex;
  /// Not 0 for an input or output that passes in bands. Each of its bytes then
  /// lies at its position modulo this.
  int64_t ringBytes = 0;

  int64_t getStoredBytes() const {
    return ringBytes ? std::min(ringBytes, getByteSize(info))
                     : getByteSize(info);
  }
};

struct FileOperator {
  /// Positions in `CompiledFile::tensors`. An `ethos-u` operator has its
  /// variables among the inputs. Those of a CPU operator are not listed.
  std::vector<size_t> inputs, outputs;
  /// Set for an `ethos-u` operator.
  std::optional<NpuProgram> program;
  /// For a CPU operator: what it is, and its number in `CompiledFile::source`.
  std::string name;
  int64_t sourceIndex = 0;
  /// The subgraphs that it runs, as positions in a list of all, if there is
  /// one.
  std::vector<int32_t> callees;
  /// For a WHILE or IF that no source holds: its inputs, which are positions in
  /// `tensors` or constants.
  std::optional<std::vector<std::variant<size_t, Tensor>>> arguments;
  /// How many bytes of a streamed input it needs, and how many of a streamed
  /// output are complete after it. Both count from the tensor's start.
  int64_t received = 0, sent = 0;
};

/// A model, or one subgraph of it, in which `ethos-u` operators may alternate
/// with others.
struct CompiledFile {
  std::vector<FileTensor> tensors;
  /// In the order of execution. In some subgraph, one has a program.
  std::vector<FileOperator> operators;
  /// Positions in `tensors`.
  std::vector<size_t> inputs, outputs;
  /// A TFLite model with the same inputs and outputs, which holds the CPU
  /// operators and their constants, other subgraphs, signatures and metadata.
  /// It may be empty.
  std::vector<uint8_t> source;
  /// Empty if the model has no signature.
  std::string signatureKey;
  /// The system that it was compiled for. Vela does not record this.
  std::optional<ethosu::System> system;
  std::optional<Origins> origins;
  /// The subgraph's name, and whether an application runs it or an operator.
  std::string name;
  bool isEntry = true;
  /// Where its offsets start in the arena: behind those of its callers.
  int64_t origin = 0;

  std::vector<const NpuProgram *> getPrograms() const;
  const ethosu::Description &getAccelerator() const {
    return *getPrograms().front()->accelerator;
  }
  /// The end of the last tensor or scratch region.
  int64_t getArenaBytes() const;
  /// The same without the state, which the runtime keeps elsewhere.
  int64_t getPlannedBytes() const;
  /// The region of a tensor, and its offset there.
  std::pair<int64_t, int64_t> locate(const FileTensor &tensor) const;
  std::vector<size_t> getVariables() const;
  /// Which of these positions is streamed, if one is.
  std::optional<size_t> findStreamed(llvm::ArrayRef<size_t> positions) const;
  bool isStreamed() const {
    return findStreamed(inputs) || findStreamed(outputs);
  }
  /// The names of the operators in all subgraphs but the first.
  std::vector<std::string> getOperatorsElsewhere() const;
  std::vector<TensorInfo> getInfos(llvm::ArrayRef<size_t> positions) const;
};

/// Fails unless the tensors of each `ethos-u` operator are aligned and inside
/// its scratch region.
llvm::Error checkPlacement(const CompiledFile &file);

/// Whether `file` is a valid TFLite file that has an `ethos-u` operator, a
/// .npz archive, or C source from Carina.
bool isCompiledFile(llvm::ArrayRef<uint8_t> file);

llvm::Expected<CompiledFile> readCompiledFile(llvm::ArrayRef<uint8_t> file);
llvm::Expected<std::vector<uint8_t>>
writeCompiledFile(const CompiledFile &file, bool withOrigins = false);

/// The names of the ways to run a file. There is at least one.
std::vector<std::string> getCompiledEntries(llvm::ArrayRef<uint8_t> file);
/// Without a name, it is the first.
llvm::Expected<CompiledFile> readCompiledEntry(llvm::ArrayRef<uint8_t> file,
                                               llvm::StringRef name);
llvm::Expected<CompiledFile> readCompiledGraph(llvm::ArrayRef<uint8_t> file,
                                               int32_t subgraph);

/// All subgraphs in order, or only the first if no other has a program or is an
/// entry beside one. The later ones come without a `source`.
llvm::Expected<std::vector<CompiledFile>>
readCompiledGraphs(llvm::ArrayRef<uint8_t> file);
llvm::Expected<std::vector<uint8_t>>
writeCompiledGraphs(llvm::ArrayRef<CompiledFile> graphs,
                    bool withOrigins = false);

/// Turns the compiled subgraphs into all that a file of them has, such as one
/// that gives variables their first values.
llvm::Error completeGraphs(std::vector<CompiledFile> &graphs);

/// For reports: the subgraphs as one, as if each ran once.
CompiledFile joinGraphs(llvm::ArrayRef<CompiledFile> graphs);

/// A piece of state that lies in the arena during an inference.
struct PlannedState {
  /// Its position among the variables of all subgraphs.
  size_t variable = 0;
  /// The tensors that hold it at the start, and the one that does at the end.
  std::vector<size_t> before;
  size_t after = 0;
};

/// The names of the resource variables that Carina adds start with this.
constexpr llvm::StringLiteral kOwnVariablePrefix = "carina_state_";

/// Surrounds the operators with CPU operators that fetch the state from
/// resource variables and put it back.
llvm::Expected<CompiledFile>
addResourceVariables(const CompiledFile &file,
                     llvm::ArrayRef<PlannedState> state,
                     llvm::ArrayRef<TensorInfo> variables);

} // namespace carina

#endif // CARINA_FORMATS_COMPILEDFILE_H
