//===- RegisterPipeline.h - A pipeline with a list of options ---*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_PIPELINES_REGISTERPIPELINE_H
#define CARINA_LIB_PIPELINES_REGISTERPIPELINE_H

#include "carina/Support/Options.h"

#include "mlir/Pass/PassRegistry.h"

#include <deque>

namespace carina {

/// The options of an `OptionList`, in MLIR's syntax for pipelines.
class PipelineSyntax : public mlir::PassPipelineOptions<PipelineSyntax> {
public:
  explicit PipelineSyntax(const OptionList &list);

  /// Sets the fields that the list is bound to.
  llvm::Error parse(llvm::StringRef text);

private:
  const OptionList &list;
  std::deque<Option<bool>> switches;
  std::deque<Option<std::string>> values;
  std::deque<ListOption<std::string>> lists;
};

template <typename Options>
void registerPipeline(llvm::StringRef name, llvm::StringRef description,
                      void (*build)(mlir::OpPassManager &, const Options &)) {
  mlir::registerPassPipeline(
      name, description,
      [build](mlir::OpPassManager &passes, llvm::StringRef text, auto refuse) {
        Options options;
        OptionList list;
        options.declare(list);
        if (llvm::Error error = PipelineSyntax(list).parse(text))
          return refuse(toString(std::move(error)));
        build(passes, options);
        return mlir::success();
      },
      [](auto show) {
        Options options;
        OptionList list;
        options.declare(list);
        show(PipelineSyntax(list));
      });
}

} // namespace carina

#endif // CARINA_LIB_PIPELINES_REGISTERPIPELINE_H
