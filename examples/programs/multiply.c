// Multiplies two matrices and says how long that took. It knows nothing of rung.

#include <stdio.h>
#include <time.h>

#ifndef TILE
#define TILE 32
#endif

enum { size = 256, repeats = 5 };

static float left[size][size];
static float right[size][size];
static float product[size][size];

static void add_product(void) {
  for (int tile = 0; tile < size; tile += TILE) {
    for (int row = 0; row < size; ++row) {
      for (int inner = tile; inner < tile + TILE && inner < size; ++inner) {
        for (int column = 0; column < size; ++column) {
          product[row][column] += left[row][inner] * right[inner][column];
        }
      }
    }
  }
}

int main(void) {
  for (int row = 0; row < size; ++row) {
    for (int column = 0; column < size; ++column) {
      left[row][column] = (float)((row + column) % 7);
      right[row][column] = (float)((row * column) % 5);
    }
  }
  double best = 0;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    const clock_t began = clock();
    add_product();
    const double milliseconds = 1000.0 * (double)(clock() - began) / CLOCKS_PER_SEC;
    best = repeat == 0 || milliseconds < best ? milliseconds : best;
  }
  double checksum = 0;
  for (int row = 0; row < size; ++row) {
    for (int column = 0; column < size; ++column) {
      checksum += product[row][column];
    }
  }
  printf("checksum %.0f\n", checksum);
  printf("best of %d runs: %.3f ms\n", repeats, best);
  return 0;
}
