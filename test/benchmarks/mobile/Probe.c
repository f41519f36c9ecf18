// Builds each file that it is given on the first OpenCL device, whose driver
// prints the machine code. The lines that it adds tell the files apart.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>

static char source[1 << 22];

static int build(cl_context context, cl_device_id device, const char *path) {
  FILE *file = fopen(path, "r");
  if (!file)
    return 0;
  const char *text = source;
  size_t bytes = fread(source, 1, sizeof(source), file);
  fclose(file);
  cl_program program =
      clCreateProgramWithSource(context, 1, &text, &bytes, NULL);
  cl_kernel kernel = NULL;
  cl_ulong privateBytes = 0;
  // The last call waits for the compiler's thread.
  if (clBuildProgram(program, 0, NULL, "-w -cl-std=CL3.0", NULL, NULL) ||
      clCreateKernelsInProgram(program, 1, &kernel, NULL) ||
      clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_PRIVATE_MEM_SIZE,
                               sizeof(privateBytes), &privateBytes, NULL))
    return 0;
  fprintf(stderr, "PRIVATE %llu\n", (unsigned long long)privateBytes);
  return 1;
}

int main(int count, char **paths) {
  cl_platform_id platform = NULL;
  cl_device_id device = NULL;
  if (clGetPlatformIDs(1, &platform, NULL) ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
    return 1;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  for (int index = 1; index < count; ++index) {
    fprintf(stderr, "FILE %s\n", paths[index]);
    if (!build(context, device, paths[index]))
      return 1;
  }
  return 0;
}
