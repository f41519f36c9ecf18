//===- Mutator.cpp - Changes that keep a file's layout --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Mutator.h"

#include "carina/Support/Files.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/MathExtras.h"

#include <bit>
#include <cmath>
#include <flatbuffers/reflection.h>
#include <map>

using namespace carina;
using carina::fuzz::Random;
using flatbuffers::Table;
using llvm::MutableArrayRef;
using reflection::BaseType;

namespace {
struct Number {
  int64_t get() const {
    uint64_t bits = 0;
    std::memcpy(&bits, at, bytes);
    return llvm::SignExtend64(bits, 8 * bytes);
  }
  void set(int64_t value) const { std::memcpy(at, &value, bytes); }

  uint8_t *at;
  size_t bytes;
  bool isFloat = false;
};

/// Everything in a flatbuffer that can change without moving anything.
struct Sites {
  void addTable(const Table &table, const reflection::Object &type);
  void addVector(uint8_t *start, const reflection::Field &field);

  const reflection::Schema &schema;
  /// By the field's name, so that a rare field is as likely as a common one.
  std::map<std::string_view, std::vector<Number>> numbers;
  /// Lengths may shrink, and a field's place in its table may become zero.
  std::vector<Number> lengths, presences;
  std::vector<MutableArrayRef<uint8_t>> data;
};
} // namespace

static Number getNumber(uint8_t *at, BaseType type) {
  return {at, flatbuffers::GetTypeSize(type), type == reflection::Float};
}

static uint8_t *follow(uint8_t *offset) {
  return offset + flatbuffers::ReadScalar<uint32_t>(offset);
}

void Sites::addVector(uint8_t *start, const reflection::Field &field) {
  Number length = {start, sizeof(uint32_t)};
  size_t count = length.get();
  uint8_t *first = start + length.bytes;
  lengths.push_back(length);
  BaseType element = field.type()->element();
  if (element == reflection::Obj) {
    const auto &type = *schema.objects()->Get(field.type()->index());
    if (type.is_struct())
      data.emplace_back(first, count * type.bytesize());
    for (size_t index = 0; index < count && !type.is_struct(); ++index)
      addTable(*reinterpret_cast<Table *>(follow(first + 4 * index)), type);
  } else if (element == reflection::String) {
    // TOSA connects its operators by name.
    for (size_t index = 0; index < count; ++index)
      if (uint8_t *text = follow(first + 4 * index);
          int64_t size = Number{text, 4}.get())
        numbers[field.name()->string_view()].push_back({text + 3 + size, 1});
  } else if (size_t bytes = flatbuffers::GetTypeSize(element); bytes == 1) {
    data.emplace_back(first, count);
  } else {
    for (size_t index = 0; index < count; ++index)
      numbers[field.name()->string_view()].push_back(
          getNumber(first + index * bytes, element));
  }
}

void Sites::addTable(const Table &table, const reflection::Object &type) {
  for (const reflection::Field *field : *type.fields()) {
    auto *at = const_cast<uint8_t *>(table.GetAddressOf(field->offset()));
    if (!at || field->deprecated())
      continue;
    presences.push_back(
        {const_cast<uint8_t *>(table.GetVTable()) + field->offset(), 2});
    BaseType kind = field->type()->base_type();
    int index = field->type()->index();
    if (flatbuffers::IsScalar(kind)) {
      numbers[field->name()->string_view()].push_back(getNumber(at, kind));
      continue;
    }
    if (kind == reflection::Vector)
      addVector(follow(at), *field);
    if (kind == reflection::Union) {
      // Its type is the field before it.
      const auto *member = schema.enums()->Get(index)->values()->LookupByKey(
          table.GetField<uint8_t>(field->offset() - 2, 0));
      index = member && member->value() ? member->union_type()->index() : -1;
    }
    if ((kind != reflection::Union && kind != reflection::Obj) || index < 0)
      continue;
    const reflection::Object &child = *schema.objects()->Get(index);
    if (child.is_struct())
      data.emplace_back(at, child.bytesize());
    else
      addTable(*reinterpret_cast<Table *>(follow(at)), child);
  }
}

static float changeFloat(float old, Random &random) {
  using Limits = std::numeric_limits<float>;
  static constexpr float edges[] = {
      0, -1, 1, NAN, INFINITY, Limits::max(), Limits::min(), 1e-44f};
  if (random.below(3) == 0)
    return random.pick(edges);
  return std::ldexp(old, int(random.below(81)) - 40);
}

static int64_t change(Number number, Random &random) {
  uint64_t old = number.get(), bit = uint64_t(1)
                                     << random.below(8 * number.bytes);
  if (number.isFloat)
    return std::bit_cast<int32_t>(
        changeFloat(std::bit_cast<float>(int32_t(old)), random));
  uint64_t choices[] = {old + 1,
                        old - 1,
                        old * 2,
                        -old,
                        bit,
                        bit - 1,
                        -bit,
                        old ^ bit,
                        0,
                        ~0ull,
                        random.below(20),
                        random.below(160)};
  return random.pick(choices);
}

bool fuzz::mutateWords(MutableArrayRef<uint8_t> bytes, unsigned seed) {
  Random random(seed);
  size_t width = size_t(1) << random.below(4);
  while (width > bytes.size())
    width /= 2;
  if (width == 0)
    return false;
  auto pickNumber = [&] {
    return Number{&bytes[random.below(bytes.size() / width) * width], width};
  };
  Number number = pickNumber();
  number.set(random.below(5) ? change(number, random) : pickNumber().get());
  return true;
}

static const reflection::Schema &getSchema(llvm::StringRef name) {
  static llvm::StringMap<std::vector<uint8_t>> files;
  std::vector<uint8_t> &file = files[name];
  if (file.empty())
    file = llvm::ExitOnError()(
        readFile((CARINA_SCHEMA_DIR "/" + name + ".bfbs").str()));
  return *reflection::GetSchema(file.data());
}

static void mutateField(llvm::ArrayRef<Number> field, Random &random) {
  Number number = random.pick(field);
  int64_t old = number.get();
  int64_t value =
      random.below(5) ? change(number, random) : random.pick(field).get();
  number.set(value);
  // A size that changes in every shape at once often leaves a valid model.
  if (random.below(2))
    for (Number other : field)
      if (other.get() == old)
        other.set(value);
}

void fuzz::mutateFlatbuffer(uint8_t *buffer, llvm::StringRef schema,
                            unsigned seed, unsigned dataShare) {
  Sites sites{getSchema(schema)};
  sites.addTable(*flatbuffers::GetRoot<Table>(buffer),
                 *sites.schema.root_table());
  llvm::erase_if(sites.data, [](auto bytes) { return bytes.empty(); });
  auto shapes = sites.numbers.find("shape");
  Random random(seed);
  do {
    size_t roll = random.below(20);
    if (!sites.data.empty() && random.below(100) < dataShare) {
      // Of two, the longer: a command stream rather than an option.
      auto first = random.pick(sites.data), second = random.pick(sites.data);
      bool prefersLong = dataShare > 50 && second.size() > first.size();
      mutateWords(prefersLong ? second : first, random());
    } else if (roll == 0 && !sites.presences.empty()) {
      random.pick(sites.presences).set(0);
    } else if (roll <= 2 && !sites.lengths.empty()) {
      Number length = random.pick(sites.lengths);
      length.set(random.below(length.get() + 1));
    } else if (roll <= 7 && shapes != sites.numbers.end()) {
      mutateField(shapes->second, random);
    } else if (!sites.numbers.empty()) {
      mutateField(random.pick(sites.numbers).second, random);
    }
  } while (random.below(4) == 0);
}
