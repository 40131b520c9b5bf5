find_package(Eigen3 3.4 REQUIRED CONFIG)
find_package(ZLIB 1.2.11 REQUIRED)

add_library(fashion_mnist_model STATIC dataset.cpp idx.cpp mlp.cpp network.cpp)
set_target_properties(fashion_mnist_model PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_include_directories(fashion_mnist_model PUBLIC .)
target_link_libraries(fashion_mnist_model PUBLIC rung::rung Eigen3::Eigen PRIVATE ZLIB::ZLIB)
rung_set_warnings(fashion_mnist_model)

# Eigen built for two instruction sets in one program crashes, because the linker mixes the copies.
# A namespace of its own keeps this one apart from any that a library brings.
target_compile_definitions(fashion_mnist_model PUBLIC Eigen=FashionEigen)

# These make training much faster. Unlike -march=native, they are safe in a compiler cache.
if(NOT CMAKE_CROSSCOMPILING)
  include(CheckSourceRuns)
  check_source_runs(CXX [[
    int main() { return !(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")); }
  ]] RUNG_DEMO_USE_AVX2)
endif()
if(RUNG_DEMO_USE_AVX2)
  target_compile_options(fashion_mnist_model PUBLIC -mavx2 -mfma)
endif()

add_executable(fashion_mnist flags.cpp main.cpp)
target_link_libraries(fashion_mnist PRIVATE fashion_mnist_model)
rung_set_warnings(fashion_mnist)

add_library(fashion_mnist_plugin MODULE plugin.cpp)
set_target_properties(fashion_mnist_plugin PROPERTIES
  PREFIX "" OUTPUT_NAME fashion_mnist LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  CXX_VISIBILITY_PRESET hidden)
target_link_libraries(fashion_mnist_plugin PRIVATE fashion_mnist_model)
rung_set_warnings(fashion_mnist_plugin)
