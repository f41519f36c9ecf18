//===- Syntax.cpp - The text of other versions of MLIR --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Steps.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace carina;
using namespace mlir;

namespace {
/// Collects a copy of a text, from the first change on. Most texts need none,
/// and some are very large.
class Editor {
public:
  explicit Editor(StringRef text) : rest(text) {}

  /// `old` is a part of the text, after those that were replaced before.
  void replace(StringRef old, const Twine &fresh) {
    if (!result)
      result.emplace().reserve(rest.size() + rest.size() / 16);
    result->append(rest.begin(), old.begin());
    llvm::raw_string_ostream(*result) << fresh;
    rest = rest.drop_front(old.end() - rest.begin());
  }

  std::optional<std::string> finish() && {
    if (result)
      *result += rest;
    return std::move(result);
  }

private:
  StringRef rest;
  std::optional<std::string> result;
};
} // namespace

Attribute carina::getEnumAttr(MLIRContext *context, StringRef name) {
  if (auto mode = tosa::symbolizeRoundingMode(name))
    return tosa::RoundingModeAttr::get(context, *mode);
  if (auto mode = tosa::symbolizeResizeMode(name))
    return tosa::ResizeModeAttr::get(context, *mode);
  if (auto mode = tosa::symbolizeNanPropagationMode(name))
    return tosa::NanPropagationModeAttr::get(context, *mode);
  return nullptr;
}

/// Respells `rounding_mode = "DOUBLE_ROUND"` and the like.
static void unquoteEnums(MLIRContext *context, StringRef text, Editor &editor) {
  while (!(text = text.split("mode = \"").second).empty()) {
    StringRef name = text.split('"').first;
    if (Attribute attr = getEnumAttr(context, name);
        attr && name.size() < text.size())
      editor.replace({name.data() - 1, name.size() + 2}, llvm::to_string(attr));
  }
}

static StringRef takeWord(StringRef &text) {
  StringRef word =
      text.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
  text = text.drop_front(word.size());
  return word;
}

/// What the bracket that `text` starts with holds. Nothing if it stays open.
static std::optional<StringRef> takeBracketed(StringRef &text) {
  StringRef pair = text.starts_with('(') ? "()" : "<>";
  if (!text.starts_with(pair.front()))
    return std::nullopt;
  int64_t depth = 0;
  for (size_t at = 0; at != StringRef::npos;
       at = text.find_first_of(pair, at + 1)) {
    depth += text[at] == pair.front() ? 1 : -1;
    if (depth == 0)
      return std::exchange(text, text.drop_front(at + 1)).slice(1, at);
  }
  return std::nullopt;
}

static std::string spellValue(StringRef name, StringRef value) {
  if (name.ends_with("mode"))
    return ("#tosa." + (name == "mode" ? "resize_mode" : name) + "<" + value +
            ">")
        .str();
  if (name == "axis")
    return (value + " : i32").str();
  if (value.consume_front("[") && value.consume_back("]"))
    return ((name == "perms" ? "array<i32" : "array<i64") +
            Twine(value.empty() ? "" : ": ") + value + ">")
        .str();
  return value.str();
}

/// After MLIR 22, attributes follow the operands as `stride([1, 1])` or
/// `mode<BILINEAR>`. `text` starts with the name of an operation. Returns
/// whether it had any.
static bool gatherAttributes(StringRef text, Editor &editor) {
  StringRef rest = text.drop_front(StringRef("tosa.").size());
  StringRef operation = takeWord(rest);
  StringRef fullName = text.take_front(operation.end() - text.begin());
  while ((rest = rest.ltrim(" ,")).consume_front("%"))
    rest = rest.drop_until([](char c) { return c == ' ' || c == ','; });

  const char *start = rest.data();
  SmallVector<std::string> attrs;
  for (StringRef next = rest;; rest = next = next.ltrim(' ')) {
    StringRef name = takeWord(next);
    std::optional<StringRef> value =
        name.empty() ? std::nullopt : takeBracketed(next);
    if (!value)
      break;
    attrs.push_back(name.str() + " = " + spellValue(name, *value));
  }
  if (attrs.empty())
    return false;
  if (operation == "const")
    editor.replace(fullName, "\"tosa.const\"()");
  StringRef close = rest.consume_front("{") ? ", " : "} ";
  editor.replace({start, size_t(rest.data() - start)},
                 "{" + llvm::join(attrs, ", ") + close);
  return true;
}

std::optional<std::string> carina::respell(MLIRContext *context,
                                           StringRef text) {
  // A later cast has this property, which becomes an attribute here.
  constexpr StringLiteral property = "<{input_unsigned = ";
  Editor editor(text);
  for (StringRef line : llvm::split(text, '\n')) {
    if (size_t at = line.find("= tosa.");
        at != StringRef::npos && gatherAttributes(line.substr(at + 2), editor))
      continue;
    StringRef rest = line.substr(line.find(property));
    std::optional<StringRef> attr =
        line.contains("\"tosa.cast\"") ? takeBracketed(rest) : std::nullopt;
    if (attr)
      editor.replace({attr->data() - 1, attr->size() + 2}, *attr);
    else
      unquoteEnums(context, line, editor);
  }
  return std::move(editor).finish();
}
