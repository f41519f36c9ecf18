//===- Clpkg.cpp - Fuzzes the readers of packages -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Fuzzer.h"
#include "Mutator.h"
#include "carina/Formats/PackageFile.h"
#include "carina/Report/PackageReport.h"
#include "carina/Report/Page.h"
#include "carina/Support/TensorIO.h"

using namespace carina;
using clpkg::Header;
using llvm::ArrayRef;

/// The file with the length and the checksum that its header should have.
static std::vector<uint8_t> seal(ArrayRef<uint8_t> input) {
  std::vector<uint8_t> file = input;
  if (file.size() < sizeof(Header))
    return file;
  auto *header = reinterpret_cast<Header *>(file.data());
  header->fileBytes = file.size();
  header->checksum = clpkg::computeChecksum(file);
  return file;
}

bool fuzz::mutate(std::vector<uint8_t> &input, unsigned seed) {
  if (!clpkg::File::open(seal(input)))
    return false;
  mutateFlatbuffer(input.data() + sizeof(Header), "Package", seed);
  return true;
}

void fuzz::test(ArrayRef<uint8_t> input) {
  accept(readPackage(input));
  std::optional<Package> package = accept(readPackage(seal(input)));
  if (!package)
    return;
  printPackageSummary(*package, llvm::nulls());
  printPackageJson(*package, llvm::nulls());
  disassemble(*package, llvm::nulls());
  writePage(*package, "fuzz.clpkg", nullptr);
  if (auto written = accept(writePackage(*package)))
    require(accept(readPackage(*written)).has_value(),
            "a package that is written can be read");
  if (llvm::all_of(package->inputs,
                   [](auto &info) { return getByteSize(info) < 4096; }))
    formatTensors(package->inputs, makeInputs(package->inputs, input.size()));
}
