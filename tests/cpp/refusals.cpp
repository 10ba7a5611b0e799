/* Mistakes that the compiler is to catch. The script `refusals` looks for the comments' words. */
#include <ferry/ferry.hpp>

extern ferry::queue queue;
extern ferry::kernel kernel;
extern ferry::buffer<float> x;

// does not convert between types
void mixed_types(std::vector<int> &ints)
{
    queue.copy(x, ints);
}

// the destination's elements are const
void const_destination(const std::vector<float> &floats)
{
    queue.copy(floats, x);
}

// the view's elements are const
void const_output(ferry::view<const float> input)
{
    queue.launch(kernel, 1, ferry::out(input));
}

// would outlive this temporary
void temporary_source()
{
    queue.copy_async(x, std::vector<float>(3));
}

// give a view with ferry::in
void view_without_mode()
{
    queue.launch(kernel, 1, x);
}

// a value is copied as bytes
void container_as_value(std::vector<float> &floats)
{
    queue.launch(kernel, 1, floats);
}

// const for ferry::in
void write_to_input()
{
    const auto function = [](float *) {};
    queue.launch_native("", function, ferry::in(x));
}

// true would fail
void boolean_result()
{
    queue.launch_inline("", [] { return true; });
}

// deleted function
float *pointer_of_ended_lease()
{
    return x.write();
}

// variable(const T&&)
void temporary_variable()
{
    queue.launch(kernel, 1, ferry::variable(1.0));
}

// copies elements as bytes
ferry::buffer<std::string> strings;
