// Registers Carina through MLIR's C API, and runs one of its passes.

#include "carina-c/Dialects.h"
#include "mlir-c/Pass.h"

#include <stdio.h>

static void print(MlirStringRef text, void *unused) {
  fwrite(text.data, 1, text.length, stdout);
}

int main(void) {
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  carinaRegisterAllDialects(registry);
  MlirContext context = mlirContextCreateWithRegistry(registry, false);
  if (mlirDialectIsNull(mlirContextGetOrLoadDialect(context, mlirStringRefCreateFromCString("tosa"))))
    return 1;
  MlirDialectHandle handles[] = {mlirGetDialectHandle__npu__(),
                                 mlirGetDialectHandle__clgpu__()};
  for (int index = 0; index < 2; ++index)
    print(mlirDialectGetNamespace(mlirDialectHandleLoadDialect(handles[index], context)), NULL);
  carinaRegisterAllPasses();

  MlirModule module = mlirModuleCreateEmpty(mlirLocationUnknownGet(context));
  MlirOperation top = mlirModuleGetOperation(module);
  MlirPassManager passes = mlirPassManagerCreate(context);
  MlirStringRef pipeline =
      mlirStringRefCreateFromCString("npu-set-target{accelerator=ethos-u55-32}");
  if (mlirLogicalResultIsFailure(mlirOpPassManagerAddPipeline(
          mlirPassManagerGetAsOpPassManager(passes), pipeline, print, NULL)) ||
      mlirLogicalResultIsFailure(mlirPassManagerRunOnOp(passes, top)))
    return 1;
  mlirOperationPrint(top, print, NULL);

  mlirPassManagerDestroy(passes);
  mlirModuleDestroy(module);
  mlirContextDestroy(context);
  mlirDialectRegistryDestroy(registry);
  return 0;
}
