
define internal void @cerune.stop(i8 %code, i32 %site) cold noinline noreturn nounwind {
  call void @cerune.blame(i32 %site)
  call void @$STOP(i8 %code)
  unreachable
}

; A site of -1 leaves the blame where it is.
define internal void @cerune.blame(i32 %site) alwaysinline nounwind {
  %is.known = icmp ne i32 %site, -1
  br i1 %is.known, label %known, label %done
known:
  %blamed = getelementptr inbounds i8, ptr @cerune_state, i64 $BLAMED
  store i32 %site, ptr %blamed, !tbaa !2
  br label %done
done:
  ret void
}

define internal void @cerune.check(i1 %holds, i8 %code, i32 %site) alwaysinline nounwind {
  br i1 %holds, label %done, label %stop, !prof !7
stop:
  call void @cerune.stop(i8 %code, i32 %site)
  unreachable
done:
  ret void
}

define internal i64 @cerune.stack.pointer() alwaysinline nounwind {
  %pointer = call i64 asm "$READ_STACK_POINTER", "=r"() nounwind readnone willreturn
  ret i64 %pointer
}

define internal void @cerune.check.stack(i64 %frame, i32 %site) alwaysinline nounwind {
  %pointer = call i64 @cerune.stack.pointer()
  %lowest = sub i64 %pointer, %frame
  %address = getelementptr inbounds i8, ptr @cerune_state, i64 $STACK_LIMIT
  %limit = load i64, ptr %address, !tbaa !2
  %is.within = icmp sge i64 %lowest, %limit
  ; Far below the limit lie the stacks of C's other threads, which may call an export.
  %end = sub i64 %limit, $RESERVE
  %is.beyond = icmp slt i64 %pointer, %end
  %is.elsewhere = and i1 %is.beyond, $HAS_EXPORTS
  %fits = or i1 %is.within, %is.elsewhere
  call void @cerune.check(i1 %fits, i8 $STACK_OVERFLOW, i32 %site)
  ret void
}

define internal void @cerune.retain(ptr %buffer) alwaysinline nounwind {
  %count = load i64, ptr %buffer, !tbaa !4
  %more = add nsw i64 %count, 1
  store i64 %more, ptr %buffer, !tbaa !4
  ret void
}

define internal void @cerune.release(ptr %buffer, ptr %free) alwaysinline nounwind {
  %count = load i64, ptr %buffer, !tbaa !4
  %left = sub nsw i64 %count, 1
  store i64 %left, ptr %buffer, !tbaa !4
  %is.last = icmp eq i64 %left, 0
  br i1 %is.last, label %last, label %done
last:
  call void %free(ptr %buffer)
  br label %done
done:
  ret void
}

define internal ptr @cerune.unshare(ptr %buffer, ptr %duplicate, i32 %site) alwaysinline nounwind {
  %count = load i64, ptr %buffer, !tbaa !4
  %is.alone = icmp eq i64 %count, 1
  br i1 %is.alone, label %alone, label %shared, !prof !7
alone:
  ret ptr %buffer
shared:
  call void @cerune.blame(i32 %site)
  %copy = call ptr %duplicate(ptr %buffer) cold noinline
  ret ptr %copy
}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare float @llvm.fabs.f32(float)
declare double @llvm.fabs.f64(double)
declare float @llvm.sqrt.f32(float)
declare double @llvm.sqrt.f64(double)
declare i64 @llvm.ctpop.i64(i64)
declare i64 @llvm.ctlz.i64(i64, i1)
declare i64 @llvm.cttz.i64(i64, i1)

!0 = !{!"cerune"}
!1 = !{!"state", !0, i64 0}
!2 = !{!1, !1, i64 0}
!3 = !{!"count", !0, i64 0}
!4 = !{!3, !3, i64 0}
!5 = !{!"length", !0, i64 0}
!6 = !{!5, !5, i64 0}
!7 = !{!"branch_weights", i32 1048575, i32 1}
!8 = !{i64 0, i64 4611686018427387904}
