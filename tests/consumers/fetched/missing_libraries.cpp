// Checks what each feature says in a rung that was built without libpng, giflib and PCRE2.

#include <exception>
#include <iostream>
#include <rung/rung.hpp>
#include <stdexcept>
#include <string>

namespace {

void expect_words(const std::string& words, const std::string& text) {
  if (text.find(words) == std::string::npos) {
    throw std::runtime_error("expected '" + words + "' in '" + text + "'");
  }
}

template <class Call>
std::string refusal_of(const Call& call) {
  try {
    call();
  } catch (const rung::InputError& error) {
    return error.what();
  }
  return "no refusal";
}

void check_refusals() {
  const rung::Image dot{.height = 1, .width = 1, .channels = 1, .pixels = {7}};
  expect_words("libpng-dev", refusal_of([&] { return rung::png(dot); }));
  expect_words("libgif-dev", refusal_of([&] { return rung::gif({&dot, 1}); }));
  expect_words("libpcre2-dev", refusal_of([] {
                 return rung::program({.command = {"true"}, .metric_patterns = {"loss=(.+)"}});
               }));
}

void check_that_no_image_is_lost() {
  const rung::Value dot =
      "data:image/png;base64,"
      "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgBwAACQAIICPDjAAAAABJRU5ErkJggg="
      "=";
  const rung::Value frames = rung::Value::list({dot, dot});
  const rung::Analysis analysis = rung::run({
      .trainable =
          [&](const rung::Config&) { return rung::Result{{"dot", dot}, {"frames", frames}}; },
      .storage = {.local_dir = "images"},
  });
  const rung::Result& result = analysis.trial(0).last_result;
  if (file_size(analysis.dir(0) / result.get<std::string>("dot")) != 67 ||
      result.at("frames") != frames) {
    throw std::runtime_error("an image was lost");
  }
  expect_words("libpng-dev and libgif-dev", analysis.warnings().at(0));
}

}  // namespace

int main() try {
  check_refusals();
  check_that_no_image_is_lost();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
