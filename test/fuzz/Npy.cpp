//===- Npy.cpp - Fuzzes the readers of .npy and .npz ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/Npy.h"
#include "Fuzzer.h"
#include "Mutator.h"
#include "carina/Formats/CompiledFile.h"
#include "carina/Support/Lift.h"
#include "carina/Support/Npz.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CRC.h"
#include "llvm/Support/Endian.h"

using namespace carina;
using namespace llvm::support::endian;
using llvm::ArrayRef;

/// Sets the checksum of each entry in a ZIP file's directory.
static void repairChecksums(llvm::MutableArrayRef<uint8_t> file) {
  constexpr size_t entryBytes = 46, memberBytes = 30;
  llvm::StringRef text = llvm::toStringRef(file), mark = "PK\1\2";
  for (size_t at = text.find(mark);
       at < file.size() && file.size() - at >= entryBytes;
       at = text.find(mark, at + entryBytes)) {
    size_t start = read32le(&file[at + 42]), size = read32le(&file[at + 20]);
    if (start + memberBytes > file.size())
      continue;
    start +=
        memberBytes + read16le(&file[start + 26]) + read16le(&file[start + 28]);
    if (start + size <= file.size())
      write32le(&file[at + 16], llvm::crc32(file.slice(start, size)));
  }
}

bool fuzz::mutate(std::vector<uint8_t> &input, unsigned seed) {
  return isNpz(input) && seed % 2 && mutateWords(input, seed);
}

static void testArray(ArrayRef<uint8_t> file) {
  if (auto tensor = fuzz::accept(lift(readNpy(file))))
    fuzz::require(tensor == fuzz::accept(lift(readNpy(writeNpy(*tensor)))),
                  "an array that is written reads back the same");
}

void fuzz::test(ArrayRef<uint8_t> input) {
  if (!isNpz(input))
    return testArray(input);
  accept(lift(readNpz(input)));
  std::vector<uint8_t> archive = input;
  repairChecksums(archive);
  accept(readCompiledFile(archive));
}
