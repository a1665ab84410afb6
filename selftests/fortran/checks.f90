! SPDX-License-Identifier: GPL-2.0
! What the tests of the Fortran module share. The kernel tells them where pages are.
module checks
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env
  implicit none

  integer, parameter :: ENOMEM = 12, ENODEV = 19, EINVAL = 22
  integer(int64), parameter :: PAGE = 4096, MIB = 1024**2

  interface
    integer(c_long) function move_pages(pid, count, pages, nodes, status, flags) bind(c)
      import
      integer(c_int), value :: pid, flags
      integer(c_long), value :: count
      integer(c_intptr_t) :: pages(*)
      type(c_ptr), value :: nodes
      integer(c_int) :: status(*)
    end function
  end interface

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what

    if (.not. holds) error stop 'failed: ' // what
  end subroutine

  ! Checks that a call has failed with this errno, and with these words in its message.
  subroutine check_error(stat, errmsg, errno, words)
    integer, intent(inout) :: stat
    character(*), intent(inout) :: errmsg
    integer, intent(in) :: errno
    character(*), intent(in) :: words

    call check(stat == errno .and. index(errmsg, words) > 0, words // ', not: ' // trim(errmsg))
    stat = -1
    errmsg = ''
  end subroutine

  integer(int64) function address(pointer)
    type(c_ptr), intent(in) :: pointer

    address = transfer(pointer, address)
  end function

  ! The node of each page that the bytes touch, or a negative errno.
  function nodes_of(start, bytes) result(nodes)
    type(c_ptr), intent(in) :: start
    integer(int64), intent(in) :: bytes
    integer(c_int), allocatable :: nodes(:)
    integer(c_intptr_t), allocatable :: pages(:)
    integer(int64) :: first, i

    first = address(start) / PAGE
    allocate (pages((address(start) + bytes - 1) / PAGE - first + 1))
    allocate (nodes(size(pages)))
    do i = 1, size(pages)
      pages(i) = (first + i - 1) * PAGE
    end do
    if (move_pages(0, size(pages, kind=c_long), pages, c_null_ptr, nodes, 0) /= 0) error stop 'move_pages'
  end function

  logical function lies_on(node, start, bytes)
    integer, intent(in) :: node
    type(c_ptr), intent(in) :: start
    integer(int64), intent(in) :: bytes

    lies_on = all(nodes_of(start, bytes) == node)
  end function
end module
