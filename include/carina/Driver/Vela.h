//===- Vela.h - Vela's command line -----------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DRIVER_VELA_H
#define CARINA_DRIVER_VELA_H

#include "carina/Driver/Messages.h"

namespace carina {

/// Does what `vela` 5.2.0 does for these arguments, which leave out the
/// program's name, and writes the same files. Returns the exit status: 0, 1 if
/// the input is refused, or 2 for wrong usage.
int runAsVela(llvm::ArrayRef<llvm::StringRef> arguments, llvm::raw_ostream &os,
              const MessageHandler &handler);

} // namespace carina

#endif // CARINA_DRIVER_VELA_H
