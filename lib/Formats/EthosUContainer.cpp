//===- EthosUContainer.cpp - The parts of a compiled file -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "EthosUContainer.h"

#include "carina/EthosU/Accelerator.h"
#include "carina/Support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/LEB128.h"

#include <cmath>

using namespace carina;
using namespace llvm;
using ethosu::Description;

std::vector<uint8_t> container::toBytes(ArrayRef<uint32_t> words) {
  std::vector<uint8_t> bytes(4 * words.size());
  for (auto [index, word] : enumerate(words))
    support::endian::write32le(&bytes[4 * index], word);
  return bytes;
}

std::vector<uint32_t> container::toWords(ArrayRef<uint8_t> bytes) {
  std::vector<uint32_t> words(bytes.size() / 4);
  for (auto [index, word] : enumerate(words))
    word = support::endian::read32le(&bytes[4 * index]);
  return words;
}

//===----------------------------------------------------------------------===//
// Driver payload
//===----------------------------------------------------------------------===//

static constexpr uint32_t kCop1 = 0x31504F43, kCop2 = 0x32504F43;
/// The kinds of action, in the low byte of an action word.
static constexpr uint32_t kConfigure = 1, kRunStream = 2, kNop = 5;
/// A release number in the configuring action, which the driver only logs.
static constexpr uint32_t kRelease = 1 << 20;
/// The driver compares the first two numbers of the architecture.
static constexpr uint32_t kIdVersionMask = 0xFFF00000;
static constexpr size_t kMaxStreamWords = (16 << 20) / 4 - 1;

namespace {
/// The words of a COP2 payload that come before its stream.
enum Cop2Word {
  kMagic,
  kFormatVersion,
  kPayloadBytes,
  kEntryKind = 4,
  kEntryBytes,
  kMetadataBytes,
  kMetadataMagic,
  kMetadataVersion,
  kMetadataLength,
  kConfig,
  kId,
  kRegionUse,
  kFastScratchBytes,
  kPadding = 15,
  kCop2HeaderWords
};
} // namespace

static constexpr uint32_t kVeum = 0x4D554556;
static constexpr uint32_t kSharedRegions = 1, kSeparateRegions = 2;

static std::vector<uint32_t> makeCop2Header(size_t streamWords) {
  std::vector<uint32_t> words(kCop2HeaderWords);
  auto countBytesFrom = [&](Cop2Word first) {
    return uint32_t(4 * (kCop2HeaderWords - first + streamWords));
  };
  words[kMagic] = kCop2;
  words[kFormatVersion] = words[kEntryKind] = words[kMetadataVersion] = 1;
  words[kPayloadBytes] = countBytesFrom(kEntryKind);
  words[kEntryBytes] = countBytesFrom(kMetadataBytes);
  words[kMetadataBytes] = 4 * (kCop2HeaderWords - kMetadataMagic);
  words[kMetadataMagic] = kVeum;
  words[kMetadataLength] = 4 * (kPadding - kConfig);
  words[kPadding] = UINT32_MAX;
  return words;
}

Expected<std::vector<uint8_t>>
container::writePayload(const NpuProgram &program) {
  if (program.commands.size() > kMaxStreamWords)
    return makeError("the command stream has {0} words, but at most {1} fit",
                     program.commands.size(), kMaxStreamWords);
  uint32_t length = program.commands.size();
  if (program.payloadVersion == 2 || program.regions.inputs) {
    std::vector<uint32_t> words = makeCop2Header(length);
    words[kConfig] = program.accelerator->driver.configWord;
    words[kId] = program.accelerator->driver.idWord;
    words[kRegionUse] =
        program.regions.inputs ? kSeparateRegions : kSharedRegions;
    words[kFastScratchBytes] = program.fastScratchBytes;
    append_range(words, program.commands);
    return toBytes(words);
  }
  std::vector<uint32_t> words = {kCop1, kConfigure | kRelease,
                                 program.accelerator->driver.configWord,
                                 program.accelerator->driver.idWord};
  // These bring the stream to a 16-byte boundary.
  words.insert(words.end(), 3, kNop);
  words.push_back(kRunStream | (length >> 16) << 8 | length << 16);
  append_range(words, program.commands);
  return toBytes(words);
}

Expected<std::vector<uint8_t>>
container::writeOnlyPayload(const CompiledFile &file, StringRef format) {
  if (file.isStreamed() && format != "c")
    return makeError("a streamed model needs the output format c");
  for (const FileOperator &op : file.operators)
    if (!op.program)
      return makeError(
          "the output format '{0}' cannot hold an operator for the "
          "CPU, such as {1}; write a .tflite instead{2}",
          format, op.name,
          StringRef(op.name).ends_with("QUANTIZE")
              ? ", or drop float ends with --io-type quantised"
              : "");
  return writePayload(*file.operators.front().program);
}

static Expected<const Description *> identify(uint32_t config, uint32_t id) {
  const Description *accelerator = ethosu::Accelerator::fromConfigWord(config);
  if (!accelerator)
    return makeError("no accelerator has the configuration word {0:x8}",
                     config);
  uint32_t expected = accelerator->driver.idWord;
  if ((id ^ expected) & kIdVersionMask)
    return makeError("the file is for architecture {0}.{1}, expected {2}.{3}",
                     id >> 28, id >> 20 & 0xFF, expected >> 28,
                     expected >> 20 & 0xFF);
  return accelerator;
}

static Error readCop2(ArrayRef<uint32_t> words, NpuProgram &program) {
  if (words.size() < kCop2HeaderWords ||
      words.take_front(kConfig) !=
          ArrayRef(makeCop2Header(words.size() - kCop2HeaderWords))
              .take_front(kConfig))
    return makeError("the driver payload is not one stream of COP2 version 1");
  program.payloadVersion = 2;
  if (words[kRegionUse] == kSeparateRegions)
    program.regions.inputs = program.regions.outputs = 0;
  program.commands = words.drop_front(kCop2HeaderWords);
  return identify(words[kConfig], words[kId]).moveInto(program.accelerator);
}

Error container::joinRegions(CompiledFile &file, ArrayRef<size_t> state) {
  bool hasSeparateIo = any_of(file.getPrograms(), [](auto *program) {
    return program->regions.inputs;
  });
  if (!hasSeparateIo && state.empty())
    return Error::success();
  if (hasSeparateIo && file.operators.size() > 1)
    return makeError(
        "only a file of one operator can have separate regions for "
        "inputs and outputs");
  int64_t end = 0;
  for (const NpuProgram *program : file.getPrograms())
    end = std::max(end, program->arenaBytes);
  for (auto [position, tensor] : enumerate(file.tensors))
    if (tensor.offset && !hasSeparateIo && !is_contained(state, position))
      end = std::max(end, *tensor.offset + getByteSize(tensor.info));

  std::vector<bool> isMoved(file.tensors.size());
  auto append = [&](ArrayRef<size_t> positions) {
    int64_t start = end = int64_t(alignTo(end, ethosu::kAlignment));
    for (size_t position : positions) {
      FileTensor &tensor = file.tensors[position];
      if (!tensor.offset || isMoved[position])
        continue;
      isMoved[position] = true;
      *tensor.offset += start;
      end = std::max<int64_t>(end,
                              alignTo(*tensor.offset + getByteSize(tensor.info),
                                      ethosu::kAlignment));
    }
    return start;
  };
  ethosu::ArenaRegions regions;
  if (!state.empty())
    regions.state = append(state);
  if (hasSeparateIo) {
    regions.inputs = append(file.inputs);
    regions.outputs = append(file.outputs);
  }
  for (FileOperator &op : file.operators) {
    if (op.program) {
      op.program->regions = regions;
      op.program->arenaBytes = end;
    }
  }
  return Error::success();
}

Error container::readPayload(ArrayRef<uint8_t> payload, NpuProgram &program) {
  std::vector<uint32_t> words = toWords(payload);
  if (words.empty() || (words[0] != kCop1 && words[0] != kCop2))
    return makeError("the driver payload does not start with 'COP1' or 'COP2'");
  if (payload.size() % 4 != 0)
    return makeError("the driver payload's {0} bytes are not whole words",
                     payload.size());

  if (words[0] == kCop2)
    return readCop2(words, program);
  bool hasStream = false;
  for (ArrayRef rest = ArrayRef(words).drop_front(); !rest.empty();) {
    uint32_t action = rest.consume_front(), kind = action & 0xFF;
    if (kind == kNop)
      continue;
    if (kind != kConfigure && kind != kRunStream)
      return makeError("the driver payload has the unknown action {0}", kind);
    size_t length =
        kind == kConfigure ? 2 : (action >> 16 | (action & 0xFF00) << 8);
    if (length > rest.size())
      return makeError("the driver payload is truncated: an action needs {0} "
                       "words, and {1} are left",
                       length, rest.size());
    if (kind == kConfigure) {
      if (Error error =
              identify(rest[0], rest[1]).moveInto(program.accelerator))
        return error;
    } else {
      if (std::exchange(hasStream, true))
        return makeError("the driver payload has several command streams");
      if (4 * (words.size() - rest.size()) % ethosu::kAlignment != 0)
        return makeError("the command stream is not 16-byte aligned");
      program.commands = rest.take_front(length);
    }
    rest = rest.drop_front(length);
  }
  if (!program.accelerator || !hasStream)
    return makeError("the driver payload has no {0}",
                     hasStream ? "configuration" : "command stream");
  return Error::success();
}

//===----------------------------------------------------------------------===//
// System record
//===----------------------------------------------------------------------===//

static constexpr uint32_t kSystemVersion = 1;
/// These follow the names, for each port, unless all are 0.
static constexpr int64_t ethosu::Memory::*kMemoryLimits[] = {
    &ethosu::Memory::maxReads,  &ethosu::Memory::maxWrites,
    &ethosu::Memory::portsUsed, &ethosu::Memory::pulseOn,
    &ethosu::Memory::pulseOff,  &ethosu::Memory::beatsPerPulse};

std::vector<uint8_t> container::writeSystem(const ethosu::System &system) {
  std::string record;
  raw_string_ostream stream(record);
  support::endian::Writer writer(stream, endianness::little);
  writer.write(kSystemVersion);
  writer.write(system.coreClock);
  for (const ethosu::Memory &memory : system.ports) {
    writer.write<uint8_t>(to_underlying(memory.kind));
    writer.write(memory.clockScale);
    for (int64_t value :
         {memory.burstBytes, memory.readLatency, memory.writeLatency})
      writer.write<uint32_t>(value);
  }
  for (int64_t port : system.regionPorts)
    writer.write<uint8_t>(port);
  writer.write(system.arenaCacheBytes.value_or(-1));
  stream << system.name << '\0' << system.memoryMode << '\0';
  SmallVector<int64_t, 12> limits;
  for (const ethosu::Memory &memory : system.ports)
    for (auto field : kMemoryLimits)
      limits.push_back(memory.*field);
  if (any_of(limits, [](int64_t limit) { return limit != 0; }))
    for (int64_t limit : limits)
      encodeULEB128(limit, stream);
  return arrayRefFromStringRef(record).vec();
}

Expected<ethosu::System> container::readSystem(ArrayRef<uint8_t> record) {
  DataExtractor data(record, /*IsLittleEndian=*/true, /*AddressSize=*/8);
  DataExtractor::Cursor cursor(0);
  bool valid = true;
  auto getPositive = [&] {
    auto value = bit_cast<double>(data.getU64(cursor));
    valid &= std::isnormal(value) && value > 0;
    return value;
  };

  ethosu::System system;
  uint32_t version = data.getU32(cursor);
  system.coreClock = getPositive();
  for (ethosu::Memory &memory : system.ports) {
    memory.kind = static_cast<ethosu::MemoryKind>(data.getU8(cursor));
    memory.clockScale = getPositive();
    memory.burstBytes = data.getU32(cursor);
    memory.readLatency = data.getU32(cursor);
    memory.writeLatency = data.getU32(cursor);
    valid &=
        memory.kind <= ethosu::MemoryKind::OffChipFlash && memory.burstBytes;
  }
  for (int64_t &port : system.regionPorts) {
    port = data.getU8(cursor);
    valid &= port < std::ssize(system.ports);
  }
  if (auto bytes = static_cast<int64_t>(data.getU64(cursor)); bytes >= 0)
    system.arenaCacheBytes = bytes;
  system.name = data.getCStrRef(cursor);
  system.memoryMode = data.getCStrRef(cursor);
  if (!data.eof(cursor))
    for (ethosu::Memory &memory : system.ports)
      for (auto field : kMemoryLimits) {
        uint64_t limit = data.getULEB128(cursor);
        valid &= limit <= uint64_t(1) << 40;
        memory.*field = int64_t(limit);
      }
  for (const ethosu::Memory &memory : system.ports)
    valid &= memory.pulseOn || !(memory.pulseOff || memory.beatsPerPulse);
  valid &= !errorToBool(cursor.takeError());

  if (version != kSystemVersion)
    return makeError("metadata '{0}' has version {1}, expected {2}",
                     kSystemMetadata, version, kSystemVersion);
  if (!valid)
    return makeError("metadata '{0}' is damaged", kSystemMetadata);
  return system;
}
