//===- Options.h - Options that are set by name -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// LLVM's own options are global and print their errors, which a library cannot
// have.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_OPTIONS_H
#define CARINA_SUPPORT_OPTIONS_H

#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Error.h"

#include <climits>
#include <functional>
#include <string>
#include <vector>

namespace carina {

/// One option, bound to the field that it sets.
struct Option {
  enum class Kind {
    /// On a command line, it takes no value.
    Switch,
    Value,
    /// It may be given more than once.
    List
  };

  /// In a pass pipeline, and on a command line. Either may be empty.
  llvm::StringRef name, flag;
  Kind kind = Kind::Value;
  /// What the help calls its value.
  std::string valueName;
  llvm::StringRef help;
  /// Takes a value. A switch takes "true" or "false".
  std::function<llvm::Error(llvm::StringRef)> set;
  /// Another spelling of both names, if there is one.
  llvm::StringRef alias;

  /// The last stage of its pipeline from which it still acts.
  int lastStage = INT_MAX;

  /// Takes the flag's value, which is empty for a switch. A flag that starts
  /// with "no-" switches off.
  llvm::Error setFlag(llvm::StringRef value) const;
};

/// A struct of options declares them here. Command lines, pass pipelines and
/// the C API then all read this list.
class OptionList {
public:
  /// One name for all uses, or one for pipelines and one for command lines.
  struct Names {
    Names(const char *name) : name(name), flag(name) {}
    Names(const char *name, const char *flag) : name(name), flag(flag) {}
    llvm::StringRef name, flag;
  };
  using Setter = std::function<llvm::Error(llvm::StringRef)>;

  void add(Names names, llvm::StringRef valueName, llvm::StringRef help,
           Setter set, Option::Kind kind = Option::Kind::Value);
  /// For the option that was added last.
  void addAlias(llvm::StringRef alias);
  void addSwitch(Names names, llvm::StringRef help, bool &field);
  void addText(Names names, llvm::StringRef valueName, llvm::StringRef help,
               std::string &field);
  void addBytes(Names names, llvm::StringRef help, int64_t &field);

  template <typename T>
  void addChoice(Names names, llvm::StringRef help, T &field,
                 const llvm::cl::ValuesClass &values) {
    addChoice(names, help, values,
              [&field](int value) { field = static_cast<T>(value); });
  }

  /// For the options that are added from now on.
  template <typename Stage>
  void setLastStage(Stage stage) {
    lastStage = static_cast<int>(stage);
  }
  void clearLastStage() { lastStage = INT_MAX; }

  /// Null if there is none.
  const Option *findFlag(llvm::StringRef flag) const;
  auto begin() const { return options.begin(); }
  auto end() const { return options.end(); }

  /// The error for a value that an option does not take.
  static llvm::Error refuse(llvm::StringRef flag, llvm::StringRef expected,
                            llvm::StringRef value);

private:
  void addChoice(Names names, llvm::StringRef help,
                 const llvm::cl::ValuesClass &values,
                 const std::function<void(int)> &set);

  std::vector<Option> options;
  int lastStage = INT_MAX;
};

} // namespace carina

#endif // CARINA_SUPPORT_OPTIONS_H
