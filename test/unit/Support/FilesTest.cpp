//===- FilesTest.cpp - Tests of files and .npy arrays ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/Files.h"

#include "carina/Support/Npy.h"

#include "llvm/Support/FileSystem.h"
#include "gtest/gtest.h"

using namespace carina;
namespace fs = llvm::sys::fs;
using Bytes = std::vector<uint8_t>;

TEST(Files, ReplacesAFileAndLeavesNothingElse) {
  llvm::SmallString<128> folder;
  ASSERT_FALSE(fs::createUniqueDirectory("carina", folder));
  std::string path = (folder + "/100%.bin").str();
  cantFail(writeFile(path, Bytes{1, 2, 3}));
  cantFail(writeFile(path, Bytes{4}));
  EXPECT_EQ(cantFail(readFile(path)), Bytes{4});
  EXPECT_TRUE(toString(writeFile(folder, {})).starts_with("cannot write"));
  EXPECT_TRUE(toString(writeFile(path + "/x", {})).starts_with("cannot write"));
  EXPECT_FALSE(fs::remove(path));
  EXPECT_TRUE(toString(readFile(path).takeError()).starts_with("cannot read"));
  EXPECT_FALSE(fs::remove(folder));
}

static Bytes makeNpy(llvm::StringRef header, const Bytes &data) {
  Bytes file = {0x93, 'N', 'U', 'M', 'P', 'Y', 2, 0, uint8_t(header.size()),
                0,    0,   0};
  llvm::append_range(file, header);
  llvm::append_range(file, data);
  return file;
}

TEST(Npy, RoundTrip) {
  for (const Tensor &tensor : {Tensor{ElementType::Int16, {}, {1, 2}},
                               Tensor{ElementType::Bool, {2}, {1, 0}},
                               Tensor{ElementType::Float32, {3, 0}, {}}}) {
    Bytes file = writeNpy(tensor);
    EXPECT_EQ((file.size() - tensor.bytes.size()) % 64, 0u);
    EXPECT_EQ(*readNpy(file), tensor);
  }
}

TEST(Npy, ReadsColumnMajorArrays) {
  EXPECT_EQ(*readNpy(makeNpy(
                "{'descr': '<i1', 'fortran_order': True, 'shape': (2, 3)}",
                {1, 4, 2, 5, 3, 6})),
            (Tensor{ElementType::Int8, {2, 3}, {1, 2, 3, 4, 5, 6}}));
}

TEST(Npy, NamesTheDamage) {
  auto getError = [](llvm::StringRef header) {
    return readNpy(makeNpy(header, {1, 2})).getFailure().message;
  };
  EXPECT_EQ(getError("{'descr': '>i2', 'shape': (1,)}"),
            "the array has the unsupported element type '>i2'");
  EXPECT_EQ(getError("{'descr': '<i2'}"), "the .npy header has no shape");
  EXPECT_EQ(getError("{'descr': '<i2', 'shape': (-1,)}"),
            "the .npy header has a dimension of size '-1'");
  EXPECT_EQ(getError("{'descr': '<i2', 'shape': (2,)}"),
            "the .npy file has 2 bytes of data, but its shape [2] needs 4");
  Bytes file = writeNpy({ElementType::Int8, {2}, {1, 2}});
  for (size_t size = 0; size < file.size(); ++size)
    EXPECT_FALSE(readNpy({file.data(), size}));
}
