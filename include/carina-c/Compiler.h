//===- Compiler.h - Compiling and simulating, from C ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Each call that can fail returns a result, which the caller destroys. Nothing
// is printed. Calls may run on several threads, but a model is for one at a
// time. Packages for OpenCL are run with Runtime.h.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_C_COMPILER_H
#define CARINA_C_COMPILER_H

#include "carina-c/Runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

const char *carinaGetVersion(void);

typedef struct CarinaResult CarinaResult;

typedef enum CarinaStatus {
  CarinaStatusSuccess,
  CarinaStatusRefused,
  CarinaStatusWrongUsage,
} CarinaStatus;

typedef enum CarinaSeverity {
  CarinaSeverityNote,
  CarinaSeverityWarning,
  CarinaSeverityError,
  CarinaSeverityRemark,
} CarinaSeverity;

typedef enum CarinaPart {
  /// The compiled file.
  CarinaPartFile,
  /// The header that goes with C sources.
  CarinaPartHeader,
  /// Text for a person to read.
  CarinaPartSummary,
  /// What `carina report --json` prints.
  CarinaPartReport,
  /// The report as HTML, if the options had "html".
  CarinaPartPage,
} CarinaPart;

/// The pointers in these live as long as the result.
typedef struct CarinaDiagnostic {
  CarinaSeverity severity;
  const char *text;
} CarinaDiagnostic;

typedef struct CarinaBytes {
  const void *data;
  size_t size;
} CarinaBytes;

CarinaStatus carinaResultGetStatus(const CarinaResult *result);
size_t carinaResultGetNumDiagnostics(const CarinaResult *result);
/// Its text is null if there is no such diagnostic.
CarinaDiagnostic carinaResultGetDiagnostic(const CarinaResult *result,
                                           size_t index);
/// Empty if the result has no such part.
CarinaBytes carinaResultGetPart(const CarinaResult *result, CarinaPart part);
void carinaResultDestroy(CarinaResult *result);

/// Compiles a TFLite or TOSA file, or MLIR as text or bytecode. Diagnostics
/// call it `name`. The options are those of `carina compile` without their
/// dashes, such as "target=ethos-u55-128" or "no-cascades".
CarinaResult *carinaCompile(CarinaBytes model, const char *name,
                            const char *const *options, size_t numOptions);

/// Does what `carina-vela` does, files included. What that prints is the
/// summary.
CarinaResult *carinaRunAsVela(const char *const *arguments,
                              size_t numArguments);

/// A file for an Ethos-U on the simulator, or a source model on the
/// interpreter.
typedef struct CarinaModel CarinaModel;

/// These set `*model`, to null on failure. It keeps no pointer to its source.
CarinaResult *carinaModelOpen(CarinaBytes file, const char *name,
                              CarinaModel **model);
CarinaResult *carinaModelOpenResult(const CarinaResult *compiled,
                                    CarinaModel **model);
void carinaModelDestroy(CarinaModel *model);

/// The model's signatures or public functions. A name lives as long as the
/// model, and is null if there is no such entry.
size_t carinaModelGetNumEntries(const CarinaModel *model);
const char *carinaModelGetEntryName(const CarinaModel *model, size_t entry);

/// Makes the functions below be about this entry, instead of the first. The
/// entries of a model share their state.
CarinaResult *carinaModelSelectEntry(CarinaModel *model, const char *name);

size_t carinaModelGetNumInputs(const CarinaModel *model);
size_t carinaModelGetNumOutputs(const CarinaModel *model);
/// All zeros if there is no such tensor. The pointers live as long as the
/// model.
CarinaTensorInfo carinaModelGetInput(const CarinaModel *model, size_t index);
CarinaTensorInfo carinaModelGetOutput(const CarinaModel *model, size_t index);

/// One inference. The model's state carries over to the next.
CarinaResult *carinaModelRun(CarinaModel *model, const CarinaInput *inputs,
                             size_t numInputs, const CarinaOutput *outputs,
                             size_t numOutputs);

#ifdef __cplusplus
}
#endif

#endif // CARINA_C_COMPILER_H
