//===- Signature.cpp - Attributes of many arguments -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Utils/Signature.h"

using namespace mlir;
using namespace carina;

static void editEach(MutableArrayRef<DictionaryAttr> all, MLIRContext *context,
                     EditAttrs edit) {
  for (auto [index, dictionary] : llvm::enumerate(all)) {
    NamedAttrList attrs(dictionary);
    edit(index, attrs);
    dictionary = attrs.getDictionary(context);
  }
}

void carina::editArgAttrs(FunctionOpInterface function, EditAttrs edit) {
  SmallVector<DictionaryAttr> all;
  function.getAllArgAttrs(all);
  editEach(all, function.getContext(), edit);
  function.setAllArgAttrs(all);
}

void carina::editResultAttrs(FunctionOpInterface function, EditAttrs edit) {
  SmallVector<DictionaryAttr> all;
  function.getAllResultAttrs(all);
  editEach(all, function.getContext(), edit);
  function.setAllResultAttrs(all);
}
