module grids
  implicit none
  integer :: calls = 41
contains
  function total(n, given, shaped, label) result(s)
    integer :: n, given(n), shaped(:, :), s
    character(len=*) :: label
    calls = calls + 1
    s = sum(given) + sum(shaped) + len(label) ! AT inside
  end function
end module

program main
  use grids
  implicit none
  integer :: row(3) = [10, 20, 30], offset(-1:1) = [7, 8, 9], grid(2, 3), s
  integer, allocatable :: grown(:), unused(:)
  character(len=4) :: word = "four"
  grid = reshape([1, 2, 3, 4, 5, 6], [2, 3])
  allocate(grown(5:6))
  grown = [55, 66]
  s = total(2, row, grid(:, 1:3:2), "abc") ! AT outside
  print *, s, offset, grown, word, allocated(unused)
end program
