carina_tablegen(NPUOps.td
  NPUDialect.h.inc -gen-dialect-decls,-dialect=npu
  NPUDialect.cpp.inc -gen-dialect-defs,-dialect=npu
  NPUOps.h.inc -gen-op-decls
  NPUOps.cpp.inc -gen-op-defs
  NPUAttrs.h.inc -gen-attrdef-decls,-attrdefs-dialect=npu
  NPUAttrs.cpp.inc -gen-attrdef-defs,-attrdefs-dialect=npu
  NPUTypes.h.inc -gen-typedef-decls,-typedefs-dialect=npu
  NPUTypes.cpp.inc -gen-typedef-defs,-typedefs-dialect=npu)
carina_tablegen(BufferOps.td
  NPUInterfaces.h.inc -gen-op-interface-decls
  NPUInterfaces.cpp.inc -gen-op-interface-defs)
carina_tablegen(NPUBase.td NPUEnums.cpp.inc -gen-enum-defs)
