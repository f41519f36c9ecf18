carina_tablegen(ModelDialect.td
  ModelDialect.h.inc -gen-dialect-decls
  ModelDialect.cpp.inc -gen-dialect-defs)
