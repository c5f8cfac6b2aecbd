# The layers are optimised again in each program that links to them; this does so in parallel.
add_link_options(-flto=auto)

add_subdirectory(support)
add_subdirectory(unit)
add_subdirectory(stand_in)
add_subdirectory(cli)
add_subdirectory(pools)
add_subdirectory(driver_calls)
add_subdirectory(gpu)
add_subdirectory(benchmark)
add_subdirectory(threads)
