; Every target turns the multiplication into a shift, and has to legalize the odd width.
define i32 @known(i32 %x, ptr %p) {
  %scaled = mul i32 %x, 8
  %narrow = load i24, ptr %p
  %wide = sext i24 %narrow to i32
  %mixed = xor i32 %scaled, %wide
  ret i32 %mixed
}
