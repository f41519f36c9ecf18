carina_flatbuffer_schema(TFLite.fbs --gen-object-api)
carina_flatbuffer_schema(TOSA.fbs)
carina_flatbuffer_schema(Package.fbs)
