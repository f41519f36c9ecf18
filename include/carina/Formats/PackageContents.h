//===- PackageContents.h - What a .clpkg file holds -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// What a .clpkg file holds, as plain data. The runtime reads the file in place
// through PackageFile.h instead.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_FORMATS_PACKAGECONTENTS_H
#define CARINA_FORMATS_PACKAGECONTENTS_H

#include "carina/Formats/Package_generated.h"
#include "carina/Support/Bytes.h"
#include "carina/Support/Tensor.h"

#include <bit>
#include <optional>

namespace carina {

/// OpenCL C. Make one program for each kernel: programs are cached one by one,
/// by their text and options, so every model that has the same text shares it.
/// This costs no time, because the runtime joins the missing programs that have
/// equal options and builds them at once. For that, the names in a plan's
/// programs, macros included, must differ or be defined alike under a guard.
/// Programs that cannot be joined are built one at a time, which is slower.
struct PackageProgram {
  std::string source;
  std::string options;

  bool operator==(const PackageProgram &) const = default;
};

/// A part of one of the two buffers, as a buffer of its own or as an image of
/// one row with four elements to a texel. OpenCL lets no kernel read an image
/// while it writes the buffer beneath, so a launch that has an image on the
/// arena takes all its other tensors there as views too.
struct PackageView {
  bool isConstant = false;
  clpkg::Texel texel = clpkg::Texel::None;
  /// A view of the constants covers them all, and has neither.
  uint64_t offset = 0, bytes = 0;

  bool operator==(const PackageView &) const = default;
};

/// A kernel's argument: one of the two buffers, an `int` or `float`, an index
/// into the plan's views, or so many bytes of local memory.
struct PackageArgument {
  clpkg::ArgumentKind kind = clpkg::ArgumentKind::Arena;
  uint32_t bits = 0;

  static PackageArgument getArena() { return {clpkg::ArgumentKind::Arena}; }
  static PackageArgument getConstants() {
    return {clpkg::ArgumentKind::Constants};
  }
  static PackageArgument getInt(int32_t value) {
    return {clpkg::ArgumentKind::Int, static_cast<uint32_t>(value)};
  }
  static PackageArgument getFloat(float value) {
    return {clpkg::ArgumentKind::Float, std::bit_cast<uint32_t>(value)};
  }

  bool operator==(const PackageArgument &) const = default;
};

/// A dense tensor in the arena.
struct PackagePlace {
  uint64_t offset = 0, elements = 0;
  ElementType type = ElementType::Int8;

  bool operator==(const PackagePlace &) const = default;
};

/// Where a launch takes an input or output of its plan: the pointer that is
/// argument `argument`, and after it an offset in units of `unit` bytes. With
/// those changed, the tensor can lie in a buffer of the caller's. A tensor has
/// ports in all launches that use it, or in none.
struct PackagePort {
  uint32_t argument = 0;
  /// A position among the plan's input offsets, and then its output offsets.
  uint32_t tensor = 0;
  uint32_t unit = 1;
  /// The offset that the launch would have if the tensor began its buffer.
  uint32_t start = 0;

  bool operator==(const PackagePort &) const = default;
};

struct PackageLaunch {
  /// An index into `Package::programs`.
  uint32_t program = 0;
  std::string kernel;
  /// One to three sizes.
  std::vector<uint32_t> globalSize;
  /// Divisors of the global sizes, or empty to let the driver choose. The
  /// runtime shrinks them to the kernel's limit. PoCL compiles a kernel again
  /// for each local size, and for global sizes from 65535 up, so launch a
  /// generic kernel with the same local size in every model.
  std::vector<uint32_t> localSize;
  /// The kernel is wrong with another local size, so a device that cannot give
  /// this one cannot run the plan.
  bool needsLocalSize = false;
  std::vector<PackageArgument> arguments;
  /// The operator of the source model, for messages and profiles.
  std::string operatorName;
  /// The multiplications of a convolution, for profiles.
  uint64_t products = 0;
  /// The buffer that it writes into, for finding where a result goes wrong.
  std::optional<PackagePlace> result;
  /// The sizes of its operands in the arena and among the constants.
  uint64_t activationBytes = 0, constantBytes = 0;
  std::vector<PackagePort> ports;

  bool operator==(const PackageLaunch &) const = default;
};

/// One way to compute the outputs: write the inputs into the arena, run the
/// launches in order, and read the outputs. The rest of the arena holds
/// anything, NaN included, when a run starts. To finish compiling a kernel, the
/// runtime may also launch it alone on an arena of zeros.
struct PackagePlan {
  clpkg::DeviceClass deviceClass = clpkg::DeviceClass::Any;
  /// A generic plan gives the first results, from kernels that other models
  /// have too. A specialised one takes over when it is built. Either may be
  /// absent, and the two may share programs.
  clpkg::Tier tier = clpkg::Tier::Specialised;
  /// Such as "cl_khr_fp16".
  std::vector<std::string> extensions;
  uint64_t arenaBytes = 0;
  /// The part of `Package::constants` that is the plan's constants buffer, so
  /// that a device holds only the weights packed for it. No size means up to
  /// the end. The offset is a multiple of `kConstantsAlignment`. A plan shares
  /// the buffer of the plan before it, if that begins with the same part.
  uint64_t constantsOffset = 0;
  std::optional<uint64_t> constantsBytes;
  /// In bytes from the start of the arena. Tensors are dense and row-major.
  /// Each list ends with the state: where it is read, and its next value.
  std::vector<uint64_t> inputOffsets, outputOffsets;
  std::vector<PackageLaunch> launches;
  /// What it computes: an index into `Package::functions`, if there are any.
  uint32_t function = 0;
  /// The devices that prefer it, such as "mali". It is right on others too.
  std::string family;
  std::vector<PackageView> views;

  /// The arena and the constants buffer both start at a multiple of this.
  static constexpr uint64_t kConstantsAlignment = 128;

  bool operator==(const PackagePlan &) const = default;
};

/// Programs that one driver has built, as `carina-run --prepare` ships them.
struct PackageBinary {
  std::string device, driver;
  std::vector<uint32_t> programs;
  std::vector<uint8_t> data;

  bool operator==(const PackageBinary &) const = default;
};

/// A call, a WHILE or an IF, which the host runs.
struct PackageStep {
  clpkg::StepKind kind = clpkg::StepKind::Call;
  /// Later functions: the one to call, a condition and a body, or two branches.
  std::vector<uint32_t> callees;
  /// Numbers of values. For an IF the first is the condition.
  std::vector<uint32_t> operands;

  bool operator==(const PackageStep &) const = default;
};

/// The device computes a function that has plans, and the host any other.
struct PackageFunction {
  std::string name;
  /// Whether an application can run it. Those come first.
  bool isEntry = true;
  std::vector<TensorInfo> inputs, outputs;
  /// Indices into `Package::state`.
  std::vector<uint32_t> state;

  /// The rest is for the host. Its values are numbered in this order: the
  /// inputs, the state, the constants, and the results of each step.
  std::vector<std::vector<uint8_t>> constants;
  std::vector<PackageStep> steps;
  /// The values that are its outputs, and then its next state.
  std::vector<uint32_t> results;

  bool operator==(const PackageFunction &) const = default;
};

struct Package {
  /// Empty if there are `functions`.
  std::vector<TensorInfo> inputs, outputs;
  std::vector<uint8_t> constants;
  std::vector<PackageProgram> programs;
  /// In order of preference. Of each tier, the runtime takes the first plan
  /// that suits the device's class, family and extensions. If no plan has the
  /// class or the family, it does without.
  std::vector<PackagePlan> plans;
  std::vector<PackageBinary> binaries;
  /// What lasts from one run to the next. An int8 tensor starts at its zero
  /// point, and any other at zero.
  std::vector<TensorInfo> state;
  /// Empty if the package is only one function, which has all plans and state.
  std::vector<PackageFunction> functions;
  /// The name of that one.
  std::string name = "main";

  /// `functions`, or else the only one.
  std::vector<PackageFunction> getFunctions() const;
  std::vector<std::string> getEntryNames() const;

  bool operator==(const Package &) const = default;
};

/// Whether the file claims to be a package, sound or not.
bool isPackage(ByteSpan file);

/// Fails on a package that the reader would refuse.
Result<std::vector<uint8_t>> encodePackage(const Package &package);

Result<Package> decodePackage(ByteSpan file);

} // namespace carina

#endif // CARINA_FORMATS_PACKAGECONTENTS_H
