// Best so far against cost, as SVG.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ostream>

#include "core/text/strings.hpp"
#include "output/terminal/terminal_text.hpp"
#include "rung/simulate.hpp"

namespace rung {
namespace {

using detail::significant;

constexpr double plot_left = 80;
constexpr double plot_right = 700;
constexpr double plot_top = 20;
constexpr double plot_bottom = 360;
constexpr double legend_step = 20;

/// Okabe and Ito's, which colour-blind readers can tell apart.
constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                             "#e69f00", "#56b4e9", "#000000"};

std::string svg_text(double x, double y, std::string_view attributes, std::string_view text) {
  std::string element = fmt::format("<text x='{}' y='{}' ", significant(x, 5), significant(y, 5));
  element.append(attributes).append(">");
  for (const char c : detail::printable(text)) {
    element +=
        c == '<' || c == '>' || c == '&' ? "&#" + std::to_string(c) + ';' : std::string(1, c);
  }
  return element + "</text>\n";
}

/// The finite part of a trace, with the mean for an interval that is missing.
std::vector<BestSoFar> drawable(std::vector<BestSoFar> trace) {
  std::erase_if(
      trace, [](const BestSoFar& at) { return !(std::abs(at.best.mean) < 1e300) || at.cost < 1; });
  for (BestSoFar& at : trace) {
    if (!(at.best.high - at.best.low < 1e300)) {
      at.best.low = at.best.high = at.best.mean;
    }
  }
  return trace;
}

class Plot {
 public:
  template <class Report>
  explicit Plot(std::span<const Report> reports) {
    for (const Report& report : reports) {
      for (const BestSoFar& at : drawable(report.trace)) {
        least_cost_ = std::fmin(least_cost_, at.cost);
        most_cost_ = std::fmax(most_cost_, at.cost);
        low_ = std::fmin(low_, at.best.low);
        high_ = std::fmax(high_, at.best.high);
      }
    }
    if (std::isnan(low_)) {
      least_cost_ = most_cost_ = low_ = high_ = 1;
    }
    most_cost_ = std::max(most_cost_, 2 * least_cost_);
    const double margin = high_ - low_ > 1e-9 * std::abs(high_)
                              ? (high_ - low_) / 20
                              : std::max(std::abs(high_) / 20, 1e-9);
    low_ -= margin;
    high_ += margin;
  }

  std::string grid() const {
    std::string svg;
    const double rough = (high_ - low_) / 6;
    const double decade = std::pow(10, std::floor(std::log10(rough)));
    const double step = decade * std::ranges::min({1, 2, 5, 10}, {}, [&](int times) {
                          return std::abs(times * decade - rough);
                        });
    for (auto i = static_cast<std::int64_t>(std::ceil(low_ / step));
         static_cast<double>(i) * step <= high_; ++i) {
      const double value = static_cast<double>(i) * step;
      svg += fmt::format("<polyline stroke='#ddd' points='{}{}'/>\n", point(least_cost_, value),
                         point(most_cost_, value));
      svg += svg_text(plot_left - 8, y_of(value) + 4, "text-anchor='end'", significant(value, 10));
    }
    for (int power = 0; std::pow(10, power) <= most_cost_; ++power) {
      for (const int times : {1, 3}) {
        if (const double cost = times * std::pow(10, power);
            cost >= least_cost_ && cost <= most_cost_) {
          svg += fmt::format("<polyline stroke='#ddd' points='{}{}'/>\n", point(cost, low_),
                             point(cost, high_));
          svg +=
              svg_text(x_of(cost), plot_bottom + 18, "text-anchor='middle'", significant(cost, 10));
        }
      }
    }
    return svg;
  }

  std::string line(const std::vector<BestSoFar>& trace, const std::string& colour) const {
    if (trace.empty()) {
      return {};
    }
    std::string means;
    std::string band;
    for (const BestSoFar& at : trace) {
      means += point(at.cost, at.best.mean);
      band.insert(0, point(at.cost, at.best.low)).append(point(at.cost, at.best.high));
    }
    return fmt::format(
        "<polygon opacity='0.15' fill='{}' points='{}'/>\n<polyline fill='none' stroke-width='2' "
        "stroke='{}' points='{}'/>\n<circle r='4' fill='{}' cx='{}' cy='{}'/>\n",
        colour, band, colour, means, colour, significant(x_of(trace.back().cost), 5),
        significant(y_of(trace.back().best.mean), 5));
  }

 private:
  double x_of(double cost) const {
    return std::lerp(plot_left, plot_right,
                     std::log(cost / least_cost_) / std::log(most_cost_ / least_cost_));
  }
  double y_of(double value) const {
    return std::lerp(plot_bottom, plot_top, (value - low_) / (high_ - low_));
  }
  std::string point(double cost, double value) const {
    return significant(x_of(cost), 5) + ',' + significant(y_of(value), 5) + ' ';
  }

  double least_cost_ = std::nan("");
  double most_cost_ = std::nan("");
  double low_ = std::nan("");
  double high_ = std::nan("");
};

template <class Report>
void write_traces(std::ostream& out, std::span<const Report> reports, std::string_view x_title,
                  std::string_view y_title) {
  const Plot plot(reports);
  double legend_y = plot_bottom + 45;
  const double height = legend_y + legend_step * static_cast<double>(reports.size() + 1);
  out << "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 730 " << significant(height, 6)
      << "' font-family='sans-serif' font-size='13'>\n<rect width='100%' height='100%' "
         "fill='white'/>\n"
      << plot.grid()
      << svg_text((plot_left + plot_right) / 2, plot_bottom + 38, "text-anchor='middle'", x_title)
      << svg_text(-(plot_top + plot_bottom) / 2, 18, "text-anchor='middle' transform='rotate(-90)'",
                  y_title);
  for (std::size_t i = 0; i < reports.size(); ++i) {
    const std::string colour = colours.at(i % colours.size());
    legend_y += legend_step;
    out << plot.line(drawable(reports[i].trace), colour)
        << svg_text(plot_left, legend_y, "fill='" + colour + '\'', reports[i].name);
  }
  out << "</svg>\n";
}

}  // namespace

void write_plot(std::ostream& out, std::span<const SimulationReport> reports,
                const Objective& objective) {
  write_traces(out, reports, "steps run",
               fmt::format("{} {} so far", objective.mode == Mode::Min ? "lowest" : "highest",
                           objective.metric));
}

void write_plot(std::ostream& out, std::span<const MethodReport> reports) {
  const bool is_timed = !reports.empty() && reports.front().is_timed;
  write_traces(out, reports, is_timed ? "seconds" : "steps run", "mean regret");
}

}  // namespace rung
