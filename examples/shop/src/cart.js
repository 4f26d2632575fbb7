/** Prices are in cents. */
export function subtotal(items) {
  return items.reduce((sum, item) => sum + item.price * item.quantity, 0);
}

export function shipping(amount) {
  return amount >= 5000 ? 0 : 495;
}

export function total(items) {
  const amount = subtotal(items);
  return amount + shipping(amount);
}
