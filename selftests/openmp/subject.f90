! SPDX-License-Identifier: GPL-2.0
! usage: subject high_bw|large_cap predefined|null MIB
!
! Allocates an array of twice MIB, which two threads fill. It prints what subject.c would.
program subject
  use, intrinsic :: iso_c_binding
  use omp_lib
  implicit none

  interface
    subroutine count_nodes(addr, len) bind(c)
      import :: c_ptr, c_size_t
      type(c_ptr), value :: addr
      integer(c_size_t), value :: len
    end subroutine
    subroutine print_nodes(last) bind(c)
      import :: c_char
      character(kind=c_char), intent(in) :: last(*)
    end subroutine
  end interface

  integer(c_size_t), parameter :: mib = 2**20, per_mib = mib / 8
  character(len=16) :: space, way, text
  integer(omp_allocator_handle_kind) :: allocator
  real(c_double), pointer :: array(:, :)
  integer(c_size_t) :: part
  type(c_ptr) :: block
  integer :: thread

  call get_command_argument(1, space)
  call get_command_argument(2, way)
  call get_command_argument(3, text)
  read (text, *) part

  if (way == 'predefined') then
    allocator = merge(omp_high_bw_mem_alloc, omp_large_cap_mem_alloc, space == 'high_bw')
  else
    allocator = omp_init_allocator(merge(omp_high_bw_mem_space, omp_large_cap_mem_space, space == 'high_bw'), &
                                   1, [omp_alloctrait(omp_atk_fallback, omp_atv_null_fb)])
    if (allocator == omp_null_allocator) error stop 'no allocator'
  end if

  block = omp_alloc(2 * part * mib, allocator)
  if (.not. c_associated(block)) then
    call print_nodes('NULL ' // c_null_char)
    stop
  end if
  call c_f_pointer(block, array, [part * per_mib, 2_c_size_t])

  !$omp parallel do schedule(static, 1)
  do thread = 1, 2
    array(::512, thread) = 1
  end do

  ! Either thread may have been the first on the huge page in which their parts meet.
  call count_nodes(c_loc(array(1, 1)), (part - 2) * mib)
  call print_nodes('|' // c_null_char)
  call count_nodes(c_loc(array(2 * per_mib + 1, 2)), (part - 2) * mib)
  call print_nodes(' ' // c_null_char)
  call omp_free(block, allocator)
end program
