// A wheel's programs have a C++ library of their own, so they cannot hand locales and strings to
// fmt's shared library, which uses the system's. These are the parts of fmt that they would take
// from there.
#include <fmt/format-inl.h>

template std::locale fmt::locale_ref::get<std::locale>() const;
template char fmt::detail::decimal_point_impl<char>(locale_ref);
template fmt::detail::thousands_sep_result<char> fmt::detail::thousands_sep_impl<char>(locale_ref);
template fmt::detail::dragonbox::decimal_fp<float> fmt::detail::dragonbox::to_decimal(
    float) noexcept;
template fmt::detail::dragonbox::decimal_fp<double> fmt::detail::dragonbox::to_decimal(
    double) noexcept;
