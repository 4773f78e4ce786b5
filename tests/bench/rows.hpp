#pragma once

#include <filesystem>

namespace muster::bench {

/// Drives the codec and the core in this process.
void measure_core(double scale);
/// The same, on clusters that are made to be hard.
void measure_hard_cases();
/// The same for the usage records, which it keeps in memory.
void measure_usage(double scale);
/// Runs the real program against a generated API server on loopback. `folder` holds tls.crt and
/// tls.key, and gets Muster's log.
void measure_service(double scale, const std::filesystem::path& program,
                     const std::filesystem::path& folder);
/// As `measure_service`, for filter while browsers show the page.
void measure_pages(double scale, const std::filesystem::path& program,
                   const std::filesystem::path& folder);
/// As `measure_service`, for filter with placement `Auto`.
void measure_auto(double scale, const std::filesystem::path& program,
                  const std::filesystem::path& folder);
/// The same with time limits, with users and Reservations, with suspended jobs, with jobs that all
/// differ, and with DRA devices.
void measure_timed(double scale, const std::filesystem::path& program,
                   const std::filesystem::path& folder);
void measure_reserved(double scale, const std::filesystem::path& program,
                      const std::filesystem::path& folder);
void measure_suspended(double scale, const std::filesystem::path& program,
                       const std::filesystem::path& folder);
void measure_unlike(double scale, const std::filesystem::path& program,
                    const std::filesystem::path& folder);
void measure_devices(double scale, const std::filesystem::path& program,
                     const std::filesystem::path& folder);

}  // namespace muster::bench
