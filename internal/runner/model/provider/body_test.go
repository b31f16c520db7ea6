package provider

import (
	"bytes"
	"math/rand/v2"
	"net/http"
	"testing"
	"testing/iotest"

	. "github.com/onsi/gomega"
)

func TestABodyIsItsPartsEachTimeItIsRead(t *testing.T) {
	g, random := NewWithT(t), rand.New(rand.NewPCG(1, 2))
	for range 50 {
		parts := make([][]byte, random.IntN(40))
		for i := range parts {
			parts[i] = bytes.Repeat([]byte{byte(i)}, random.IntN(3)*random.IntN(smallBody/8))
		}
		whole, request := bytes.Join(parts, nil), &http.Request{}
		setBody(request, parts)
		g.Expect(request.ContentLength).To(BeEquivalentTo(len(whole)))
		g.Expect(iotest.TestReader(request.Body, whole)).To(Succeed())
		again, err := request.GetBody()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(iotest.TestReader(again, whole)).To(Succeed())
	}
}
