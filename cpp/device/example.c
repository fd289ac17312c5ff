/* Decodes samples.f32 (raw float32, channels interleaved), which stands in for a converter. */
#include <stdio.h>

#include "emgp.h"

static void show(double time, const float* output) {
#if EMGP_CLASSES
  const int index = emgp_class(output);
  printf("%.3f %s\n", time, index < 0 ? "(none)" : emgp_labels[index]);
#elif EMGP_PACKETS
  static uint8_t packet[EMGP_OUTPUTS];
  printf("%.3f %d bytes to send\n", time, emgp_packet(output, packet));
#else
  printf("%.3f", time);
  for (int i = 0; i < EMGP_OUTPUTS; ++i) printf(" %g", (double)output[i]);
  printf("\n");
#endif
}

int main(void) {
  static float samples[EMGP_STEP * EMGP_CHANNELS];
  const char* error = emgp_init();
  FILE* converter = fopen("samples.f32", "rb");
  if (error || !converter) {
    puts(error ? error : "There is no samples.f32 here.");
    return 1;
  }
  long outputs = 0;
  int count;
  while ((count = (int)fread(samples, sizeof(float) * EMGP_CHANNELS, EMGP_STEP, converter)) > 0) {
    emgp_push(samples, count);
    for (const float* output; (output = emgp_read()); ++outputs) {
      show(EMGP_FIRST_OUTPUT_S + (double)outputs / EMGP_OUTPUT_RATE_HZ, output);
    }
  }
  return 0;
}
