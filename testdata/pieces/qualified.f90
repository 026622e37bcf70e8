module shapes
contains
  subroutine widen(n)
    integer :: n
    n = n + 1
  end subroutine
end module

program main
  use shapes
  integer :: n = 0
  call widen(n)
end program
