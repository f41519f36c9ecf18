//===- CompiledFileTest.cpp - Tests of compiled files ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Formats/CompiledFile.h"

#include "carina/Formats/TFLiteFile.h"

#include "gtest/gtest.h"

using namespace carina;
using Bytes = std::vector<uint8_t>;

static CompiledFile makeModel() {
  const auto *accelerator = ethosu::Accelerator::fromName("ethos-u55-128");
  CompiledFile model;
  model.tensors = {{{"b", ElementType::Int8, {1, 5}, {0.5}, {-3}, 0, "in"}, 32},
                   {{"a", ElementType::Int16, {}}, 16},
                   {{"y", ElementType::Int32, {2, 3}, {}, {}, 0, "out"}, 64}};
  model.inputs = {0, 1};
  model.outputs = {2};
  model.operators = {
      {model.inputs, model.outputs,
       NpuProgram{accelerator, {0x00000012, 0xFFFF0000}, Bytes{1, 2, 3}, 100}}};
  model.signatureKey = "serving_default";
  model.system = cantFail(resolveSystem(*accelerator, "", ""));
  return model;
}

static std::unique_ptr<tflite::ModelT> unpack(const CompiledFile &model) {
  return tflite::UnPackModel(cantFail(writeCompiledFile(model)).data());
}

static Bytes &getOperand(tflite::ModelT &model, int operand) {
  tflite::SubGraphT &graph = *model.subgraphs[0];
  int tensor = graph.operators[0]->inputs[operand];
  return model.buffers[graph.tensors[tensor]->buffer]->data;
}

static Bytes &getMetadata(tflite::ModelT &model, int index) {
  return model.buffers[model.metadata[index]->buffer]->data;
}

static std::vector<int32_t> toWords(const Bytes &bytes) {
  std::vector<int32_t> words(bytes.size() / 4);
  std::memcpy(words.data(), bytes.data(), bytes.size());
  return words;
}

TEST(CompiledFile, IsWhatTheRuntimeAndTheDriverExpect) {
  std::unique_ptr<tflite::ModelT> file = unpack(makeModel());
  const tflite::OperatorT &op = *file->subgraphs[0]->operators[0];
  EXPECT_EQ(file->operator_codes[0]->custom_code, "ethos-u");
  EXPECT_EQ(op.custom_options, (Bytes{1, 4, 1}));
  EXPECT_EQ(op.inputs, (std::vector{0, 1, 2, 2, 3, 4}));
  EXPECT_EQ(toWords(getOperand(*file, 0)),
            (std::vector{0x31504F43, 0x00100001, 0x1807, 0x10066001, 5, 5, 5,
                         0x00020002, 0x12, -0x10000}));
  EXPECT_EQ(file->metadata[0]->name, "OfflineMemoryAllocation");
  EXPECT_EQ(toWords(getMetadata(*file, 0)),
            (std::vector{0, 1, 6, -1, -1, 0, 32, 16, 64}));
}

TEST(CompiledFile, ReadsBackToTheSameBytes) {
  CompiledFile large = makeModel(), bare = makeModel();
  large.operators[0].program->commands.resize(70000);
  large.operators[0].program->fastScratchBytes = 400;
  bare.operators[0].program->constants = {};
  bare.system.reset();
  for (const CompiledFile &model : {large, bare}) {
    Bytes file = cantFail(writeCompiledFile(model));
    EXPECT_TRUE(isCompiledFile(file));
    CompiledFile read = cantFail(readCompiledFile(file));
    EXPECT_EQ(read.system, model.system);
    EXPECT_EQ(read.tensors[0].info, model.tensors[0].info);
    EXPECT_EQ(cantFail(writeCompiledFile(read)), file);
    EXPECT_EQ(read.getArenaBytes(), 100);
  }
}

TEST(CompiledFile, RefusesToWriteMisplacedTensors) {
  CompiledFile model = makeModel();
  model.tensors[2].offset = 8;
  EXPECT_EQ(
      toString(writeCompiledFile(model).takeError()),
      "tensor 'y' is at arena offset 8, but the driver needs a multiple of 16");
  model.tensors[2].offset = 80;
  EXPECT_EQ(
      toString(writeCompiledFile(model).takeError()),
      "tensor 'y' takes 24 bytes at offset 80, outside the arena of 100 bytes");
}

TEST(CompiledFile, NamesTheDamage) {
  using Model = tflite::ModelT;
  std::pair<void (*)(Model &), llvm::StringRef> cases[] = {
      {[](Model &m) { getOperand(m, 0)[3] = '2'; }, "not one stream of COP2"},
      {[](Model &m) { getOperand(m, 0)[8] = 1; },
       "configuration word 0x00001801"},
      {[](Model &m) { getOperand(m, 0)[15] = 0x20; }, "architecture 2.0"},
      {[](Model &m) { getOperand(m, 0)[16] = 9; }, "unknown action 9"},
      {[](Model &m) { getOperand(m, 0)[24] = 2; }, "not 16-byte aligned"},
      {[](Model &m) { getOperand(m, 0)[30] = 3; }, "needs 3 words"},
      {[](Model &m) { getOperand(m, 1).pop_back(); }, "but its buffer 2"},
      {[](Model &m) { getMetadata(m, 0)[0] = 1; }, "has version 1, expected 0"},
      {[](Model &m) { getMetadata(m, 0)[8] = 5; }, "each of the 6 tensors"},
      {[](Model &m) { getMetadata(m, 0)[20] = 16; }, "offset 16, expected 0"},
      {[](Model &m) { getMetadata(m, 0)[27] = 0xFF; }, "'b' has no place"},
      {[](Model &m) { getMetadata(m, 1)[0] = 2; }, "has version 2, expected 1"},
      {[](Model &m) { getMetadata(m, 1).resize(20); }, "is damaged"},
      {[](Model &m) { m.metadata.clear(); }, "has no metadata"},
      {[](Model &m) { m.subgraphs[0]->operators[0]->inputs.resize(3); },
       "has 3 inputs"},
      {[](Model &m) { m.operator_codes[0]->custom_code = "x"; },
       "not compiled"}};
  for (auto [damage, cause] : cases) {
    std::unique_ptr<Model> model = unpack(makeModel());
    damage(*model);
    flatbuffers::FlatBufferBuilder builder;
    tflite::FinishModelBuffer(builder,
                              tflite::Model::Pack(builder, model.get()));
    std::string message = toString(
        readCompiledFile({builder.GetBufferPointer(), builder.GetSize()})
            .takeError());
    EXPECT_TRUE(llvm::StringRef(message).contains(cause))
        << message << " lacks " << cause.str();
  }
}

TEST(CompiledFile, SurvivesDamageToAnyByte) {
  const Bytes file = cantFail(writeCompiledFile(makeModel()));
  int refused = 0;
  for (size_t position = 0; position < file.size(); ++position)
    for (uint8_t flip : {0x01, 0x04, 0x80, 0xFF}) {
      Bytes damaged = file;
      damaged[position] ^= flip;
      refused += errorToBool(readCompiledFile(damaged).takeError());
    }
  EXPECT_GT(refused, std::ssize(file));
}
