carina_flatbuffer_schema(TFLite.fbs --gen-object-api)
