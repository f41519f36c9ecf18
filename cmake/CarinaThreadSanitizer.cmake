# A build under ThreadSanitizer, for the tests of the C APIs.

# Those tests are short, so optimising would take longer than it saves.
add_compile_options(-fsanitize=thread -O0 -g1)
add_link_options(-fsanitize=thread)
