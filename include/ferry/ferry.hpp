/*
 * Ferry for C++17, in namespace ferry. The C headers say what each call does, and docs/cpp.md how
 * the two differ.
 */
#ifndef FERRY_FERRY_HPP
#define FERRY_FERRY_HPP

#include <ferry/cpp/arguments.hpp>
#include <ferry/cpp/error.hpp>
#include <ferry/cpp/handles.hpp>
#include <ferry/cpp/memory.hpp>
#include <ferry/cpp/queue.hpp>
#include <ferry/cpp/recording.hpp>
#include <ferry/cpp/span.hpp>
#include <ferry/cpp/view.hpp>
#include <ferry/ferry.h>

#endif
