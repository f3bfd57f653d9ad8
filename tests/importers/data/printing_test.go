package loud

import (
	"fmt"
	"testing"
)

// Each benchmark reports a fixed time, so that a test knows the right answer.
func bench(b *testing.B, ns float64, text string) {
	fmt.Print(text)
	b.ReportMetric(ns, "ns/op")
}

func BenchmarkFirst(b *testing.B)   { bench(b, 100, "level: debug\nshards 3") }
func BenchmarkNumbers(b *testing.B) { bench(b, 200, "5 3 shards\n") }
func BenchmarkDots(b *testing.B)    { bench(b, 300, "..") }
func BenchmarkDigits(b *testing.B)  { bench(b, 400, "42") }
func BenchmarkName(b *testing.B)    { bench(b, 500, "BenchmarkOther\nBenchmarkOther 1 9 ns/op\n") }
func BenchmarkSetting(b *testing.B) { bench(b, 600, "\ncpu: busy\npkg: other\nmode: fast\n") }
func BenchmarkVerdict(b *testing.B) { bench(b, 700, "\npanic: not really\nok  \tfine\n--- FAIL: BenchmarkDots\nPASS\n") }
func BenchmarkJSON(b *testing.B)    { bench(b, 800, "\n{\"level\": \"info\"}\n{\"cut\n") }
func BenchmarkTime(b *testing.B)    { bench(b, 900, "\n10 7 ns/op\n") }
func BenchmarkLogs(b *testing.B) {
	b.Log("first\nBenchmarkLogs-2   \t       1\t         9.000 ns/op")
	bench(b, 1000, "")
}
func BenchmarkSub(b *testing.B) {
	fmt.Print("setup")
	b.Run("a", func(b *testing.B) { bench(b, 1100, "x") })
	b.Run("b", func(b *testing.B) { bench(b, 1200, "y") })
}
func BenchmarkNoTime(b *testing.B) {
	bench(b, 0, "1 2 three\n")
	b.ReportMetric(9, "p99-ms")
}
func BenchmarkFails(b *testing.B) {
	fmt.Print("trying")
	if b.N > 1 {
		b.Fatal("no")
	}
}
func BenchmarkFailsAtOnce(b *testing.B) { fmt.Print("trying"); b.Fatal("no") }
func BenchmarkLast(b *testing.B)        { bench(b, 1300, "bye") }
