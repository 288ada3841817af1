import { GoogleGenAI } from "@google/genai";

const ai = new GoogleGenAI({ apiKey: process.env.GEMINI_API_KEY });
const REPLY_MODEL = "gemini-2.5-pro";

export async function draftReply(ticket: string) {
  const response = await ai.models.generateContent({
    model: REPLY_MODEL,
    contents: `Draft a short, friendly reply to this ticket:\n${ticket}`,
    config: { systemInstruction: "You answer for a small online shop. Never promise a refund." },
  });
  return response.text;
}
